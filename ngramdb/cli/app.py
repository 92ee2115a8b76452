"""Turn functions into Typer's commands, so that options which several of them share are declared once.

A parameter that is annotated `Annotated[T, Shared(provide)]` stands for all the parameters of `provide`, and gets what
that returns. A context manager, such as an open store, is entered first, and lasts until the command ends.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from copy import copy
from inspect import Parameter, Signature, signature
from typing import Any, NamedTuple

import typer
from typer.core import TyperCommand

from ngramdb.errors import UsageError

app = typer.Typer(
    name="ngramdb", add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="rich"
)


class Shared(NamedTuple):
    provide: Callable[..., Any]


def command(group: str, example: str, name: str | None = None) -> Callable[[Callable[..., None]], None]:
    def register(function: Callable[..., None]) -> None:
        def run(**given: Any) -> None:
            with ExitStack() as stack:
                _call(function, given, stack)

        # The help lists a command's own options before the shared ones.
        own = signature(function).parameters
        listed = sorted(_parameters(function), key=lambda each: each.name not in own and each.default is not each.empty)
        run.__signature__ = Signature(listed)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in listed}
        texts: dict[str, Any] = {"help": function.__doc__, "epilog": f"Example: ngramdb {example}"}
        app.command(name or function.__name__, cls=_Command, rich_help_panel=group, **texts)(run)

    return register


def app_for(arguments: list[str]) -> typer.Typer:
    """The app with only the command that is asked for, since Typer would spend longer on the others than on a query."""
    chosen = copy(app)
    named = [each for each in app.registered_commands if [each.name] == arguments[:1]]
    chosen.registered_commands = named or app.registered_commands
    return chosen


def _provider(parameter: Parameter) -> Callable[..., Any] | None:
    (marker,) = parameter.annotation.__metadata__
    return marker.provide if isinstance(marker, Shared) else None


def _parameters(function: Callable[..., Any]) -> Iterator[Parameter]:
    """The arguments and options that a function takes from the command line, itself or through others."""
    for parameter in signature(function).parameters.values():
        provide = _provider(parameter)
        yield from _parameters(provide) if provide else [parameter.replace(kind=Parameter.KEYWORD_ONLY)]


def _call(function: Callable[..., Any], given: dict[str, Any], stack: ExitStack) -> Any:
    arguments = {
        name: _call(provide, given, stack) if (provide := _provider(parameter)) else given[name]
        for name, parameter in signature(function).parameters.items()
    }
    result = function(**arguments)
    return stack.enter_context(result) if isinstance(result, AbstractContextManager) else result


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse an option that takes one value and is given twice, since only the last would count."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter[Any](given).items():
            if times > 1 and not option.multiple and not option.is_flag:
                raise UsageError(f"{option.opts[0]} takes one value, and was given {times} times. Keep one")
        return super().parse_args(ctx, args)
