"""Notice a model whose words are in another case than its text. It would take nearly every word for unknown.

Models for speech are often all in upper case, or all in lower case.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

import pyarrow.compute as pc

from ngramdb.errors import ModelError
from ngramdb.support.arrays import Mask, strings
from ngramdb.tokens.markers import MARKERS
from ngramdb.tokens.token_ids import TokenIds

if TYPE_CHECKING:
    from ngramdb.models.model import Model

Case = Literal["upper", "lower", "mixed"]

_NEARLY_ALL = 0.9
_SUSPICIOUS = 0.2  # the share of unknown tokens from which the case is looked at
_SAMPLE_TOKENS = 20_000


def case_of(words: Iterable[str], upper_share: float = _NEARLY_ALL) -> Case | None:
    """It is None for a script that has no cases."""
    lettered = [word for word in words if word not in MARKERS and any(map(str.isalpha, word))]
    cased = [word for word in lettered if word.upper() != word.lower()]
    if len(cased) <= len(lettered) / 2:
        return None
    if sum(map(str.isupper, cased)) > upper_share * len(cased):
        return "upper"
    return "lower" if all(map(str.islower, cased)) else "mixed"


def is_suspicious(unknown: Mask) -> bool:
    return bool(unknown.sum() > _SUSPICIOUS * len(unknown))


def require_same_case(model: "Model", tokens: TokenIds, name: str) -> None:
    """`tokens` are from the start of the text that `name` names."""
    sample = tokens.words.take(tokens.ids[:_SAMPLE_TOKENS]).to_pylist()
    words = strings(list(set(sample)))
    if not is_suspicious(~model.knows(words)):
        return
    case = model.letter_case()
    if (case, case_of(sample, upper_share=0.5)) not in (("upper", "lower"), ("upper", "mixed"), ("lower", "upper")):
        return
    folded = pc.utf8_upper(words) if case == "upper" else pc.utf8_lower(words)
    if model.knows(folded).sum() <= model.knows(words.filter(pc.equal(words, folded))).sum():
        return  # the words are unknown in any case
    if model.text_settings.lowercase:
        way_out = "Some of its words differ only in case, so leave out --lowercase and put the text in upper case"
    else:
        way_out = f"Put the text in {case} case, or give --lowercase (a store or a frozen model must be made with it)"
    raise ModelError(f"{model.name}: its words are in {case} case, and those of {name} are not. {way_out}")
