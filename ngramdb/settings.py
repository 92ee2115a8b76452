"""The settings that a store keeps for life, and the constants that all parts share."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike

from ngramdb.errors import UsageError

START, END, UNKNOWN = "<s>", "</s>", "<unk>"
MAX_ORDER = 12
RULES = 2
"""The edition of the rules by which new text is read and tokenized. Release 0.1.0 had edition 1."""

MAX_COUNT = 2**63 - 1
FROZEN_MAGIC = b"ngramdb frozen\r\n"
MEGABYTE = 2**20

AnyPath = str | PathLike[str]
Progress = Callable[[str, float], None]
"""Called with a stage's name and the share of it that is done."""

log = logging.getLogger("ngramdb")


def no_progress(stage: str, share: float) -> None:
    """The `Progress` of a caller that wants no reports."""


@dataclass(frozen=True)
class Settings:
    order: int = 3
    tokenizer: str = "words"
    lowercase: bool = False
    fingerprint: str = ""  # of the tokenizer's behaviour when the store was made
    rules: int = RULES  # a store keeps the edition that it was made with

    def __post_init__(self) -> None:
        if not 1 <= self.order <= MAX_ORDER:
            raise UsageError(f"the order must be from 1 to {MAX_ORDER}, not {self.order}")

    def text_mismatch(self, other: "Settings") -> str | None:
        """Why the two would not turn the same text into the same tokens, if they would not."""
        if self.lowercase != other.lowercase:
            return "only one is lowercase"
        if self.tokenizer.partition(":")[0] != other.tokenizer.partition(":")[0]:
            return f"the tokenizers differ ({self.tokenizer} and {other.tokenizer})"
        if self.fingerprint != other.fingerprint:
            return f"the tokenizers ({self.tokenizer} and {other.tokenizer}) split text differently"
        return None
