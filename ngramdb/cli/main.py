"""The entry point: it gathers the commands, and is the one place where errors become messages and exit statuses."""

import logging
import sys
from collections import Counter
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from ngramdb.cli import changes, counts, explore, model_files, models, tasks  # noqa: F401 (each adds its commands)
from ngramdb.cli.options import app
from ngramdb.cli.output import printable
from ngramdb.errors import NgramdbError, UsageError
from ngramdb.settings import log
from ngramdb.version import __version__


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr, flush=True)


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse an option that takes one value and is given twice, since only the last would count."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter[Any](given).items():
            if times > 1 and not option.multiple and not option.is_flag:
                raise UsageError(f"{option.opts[0]} takes one value, and was given {times} times. Keep one")
        return super().parse_args(ctx, args)


for _command in app.registered_commands:
    _command.cls = _Command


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
        app(arguments, prog_name="ngramdb")
    except (NgramdbError, OSError) as error:
        log.error("error: %s", error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
