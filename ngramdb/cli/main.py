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


def main(arguments: list[str] | None = None) -> None:
    stdout: Any = sys.stdout
    stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    log.handlers, log.propagate = [_Notices()], False
    log.setLevel(logging.INFO)
    try:
        app_for(sys.argv[1:] if arguments is None else arguments)(arguments, prog_name="ngramdb")
    except (NgramdbError, OSError) as error:
        log.error("error: %s", error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
