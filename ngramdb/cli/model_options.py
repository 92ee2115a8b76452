"""What the commands that take a model share: its options, and opening whichever kind it is."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import ngramdb
from ngramdb.cli.app import Shared
from ngramdb.cli.options import AddK, ModelOrder, ModelSmoothing, OrderWeights, order_weights
from ngramdb.errors import EmptyStoreError, UsageError
from ngramdb.models.loading import kind_of, load
from ngramdb.support.budget import budget_for

if TYPE_CHECKING:
    from ngramdb.models.model import Model

AnyModel = Annotated[str, Argument(metavar="MODEL", help="A store, a frozen model, an ARPA file or a KenLM binary.")]
ListingModel = Annotated[str, Argument(metavar="MODEL", help="A store, an ARPA file or a KenLM trie.")]
ArpaTokenizer = Annotated[
    str | None,
    Option("--tokenizer", help="How to split text for an ARPA or KenLM file, if not as it says or at spaces."),
]
ArpaLowercase = Annotated[
    bool | None, Option("--lowercase/--no-lowercase", help="Whether to fold the case of such a file and its text.")
]


def _modelling(
    smoothing: ModelSmoothing = None,
    order: ModelOrder = None,
    add_k: AddK = 1,
    weights: OrderWeights = None,
    tokenizer: ArpaTokenizer = None,
    lowercase: ArpaLowercase = None,
) -> dict[str, Any]:
    return locals()


Modelling = Annotated[dict[str, Any], Shared(_modelling)]


def _model(path: AnyModel, modelling: Modelling) -> AbstractContextManager["Model"]:
    return open_model(path, **modelling)


OpenModel = Annotated["Model", Shared(_model)]


@contextmanager
def open_model(
    path: str,
    smoothing: str | None = None,
    order: int | None = None,
    add_k: float = 1,
    weights: str | None = None,
    tokenizer: str | None = None,
    lowercase: bool | None = None,
    memory: str | None = None,
) -> Iterator["Model"]:
    if (kind := kind_of(path)) == "store":
        from ngramdb.models.smoothing import report_fallback

        with ngramdb.open(path, tokenizer=tokenizer, lowercase=lowercase) as database:
            live = database.model(smoothing, order=order, k=add_k, weights=order_weights(weights))
            with suppress(EmptyStoreError):  # whether that is an error depends on the command
                report_fallback(live.settings())
            yield live
        return
    if add_k != 1 or weights:
        raise UsageError(f"{path} is not a store, so its smoothing is fixed. Leave out --add-k and --weights")
    model = load(path, tokenizer, lowercase, None if memory is None else budget_for(memory, None, Path(path)))
    for name, wanted in (("smoothing", smoothing), ("order", order)):
        if wanted not in (None, fixed := model.settings()[name]):
            cause = (
                f"was frozen with the {name} {fixed}" if kind == "frozen" else f"is not a store, so its {name} is fixed"
            )
            raise UsageError(f"{path} {cause}. Leave out --{name}, or use a store")
    yield model
