"""The entry point: it gathers the commands, and is the one place where errors become messages and exit statuses."""

import logging
import sys
from typing import Annotated, Any

import typer

from ngramdb.cli import changes, counts, explore, model_files, models, tasks  # noqa: F401 (each adds its commands)
from ngramdb.cli.app import app, app_for
from ngramdb.cli.output import printable
from ngramdb.errors import NgramdbError, UsageError
from ngramdb.settings import log
from ngramdb.support.windows import is_closed_pipe
from ngramdb.version import __version__


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr, flush=True)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"ngramdb {__version__}")
        raise typer.Exit


@app.callback()
def _ngramdb(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """N-gram counts and language models in one SQLite file."""


def main() -> None:
    stream: Any
    for stream in (sys.stdout, sys.stderr):  # the same bytes on every system
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    log.handlers, log.propagate = [_Notices()], False
    log.setLevel(logging.INFO)
    try:
        try:
            # Left to find them itself, Typer would expand `*`, `~` and `%NAME%` in every argument on Windows.
            app_for(sys.argv[1:])(sys.argv[1:], prog_name="ngramdb")
        finally:
            sys.stdout.flush()
    except (NgramdbError, OSError) as error:
        if isinstance(error, OSError) and is_closed_pipe(error):
            sys.stdout = None  # or Python would flush it again on its way out, and report that
        else:
            log.error("error: %s", error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
