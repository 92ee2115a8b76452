"""The settings that a store keeps for life, and the constants that all parts share."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

from ngramdb.errors import UsageError

START, END, UNKNOWN = "<s>", "</s>", "<unk>"
OTHER_UNKNOWN = "<UNK>"  # as some tools write it in their models and word lists
MAX_ORDER = 16
MAX_TOKEN = 1_000_000  # characters
RULES = 2
"""The edition of the rules by which new text is read and tokenized. Release 0.1.0 had edition 1."""
FIRST_EDITION = "-1"
"""Added to a tokenizer's name, as in `words-1`, this asks for the rules of edition 1."""
IN_FIRST_EDITION = ("words", "chars", "jieba", "hf")  # the tokenizers that it had other rules for

MAX_COUNT = 2**63 - 1
FROZEN_MAGIC = b"ngramdb frozen\r\n"
KENLM_MAGIC = b"mmap lm http"
IMPOSSIBLE = -50  # a log10 probability below this stands for 0, which ARPA files write as -99
FROZEN_BITS = (32, 8)  # that a probability may take in a frozen model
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
    tokenizer: str = "words"  # a suffix that asks for edition 1 is taken off, and sets `rules`
    lowercase: bool = False
    fingerprint: str = ""  # of the tokenizer's behaviour when the store was made
    rules: int = RULES  # a store keeps the edition that it was made with
    keep_text: bool = False  # whether the store keeps its documents as well as their counts

    def __post_init__(self) -> None:
        if not 1 <= self.order <= MAX_ORDER:
            raise UsageError(f"the order must be from 1 to {MAX_ORDER}, not {self.order}")
        if (kind := self.tokenizer_kind).endswith(FIRST_EDITION):
            object.__setattr__(self, "tokenizer", self.tokenizer.replace(kind, kind.removesuffix(FIRST_EDITION), 1))
            object.__setattr__(self, "rules", 1)

    @property
    def tokenizer_kind(self) -> str:
        """The tokenizer's name without any model: `hf` for `hf:gpt2`."""
        return self.tokenizer.partition(":")[0]

    @property
    def has_first_edition(self) -> bool:
        return self.rules == 1 and self.tokenizer_kind in IN_FIRST_EDITION

    @property
    def tokenizer_option(self) -> str:
        """What to give as `--tokenizer` for a new store with the same rules."""
        return self.tokenizer.replace(
            self.tokenizer_kind, self.tokenizer_kind + FIRST_EDITION * self.has_first_edition, 1
        )

    def has(self, name: str, value: object) -> bool:
        """Whether a setting is as the user asked. A store that 0.1.0 made answers to both `words` and `words-1`."""
        return value in (getattr(self, name), self.tokenizer_option)

    def overridden(self, **wanted: Any) -> "Settings":
        """These settings with the user's in their place. A fingerprint does not carry over to another edition."""
        settings = replace(self, **wanted)
        return settings if settings.rules == self.rules else replace(settings, fingerprint="")

    def text_mismatch(self, other: "Settings") -> str | None:
        """Why the two would not turn the same text into the same tokens, if they would not."""
        if self.lowercase != other.lowercase:
            return "only one is lowercase"
        if self.tokenizer_kind != other.tokenizer_kind:
            return f"the tokenizers differ ({self.tokenizer} and {other.tokenizer})"
        if self.fingerprint == other.fingerprint:
            return None
        if self.rules != other.rules:
            name = (self if self.rules == 1 else other).tokenizer_option
            return f"only one splits text by the rules of release 0.1.0, which a new store gets from --tokenizer {name}"
        return f"the tokenizers ({self.tokenizer} and {other.tokenizer}) split text differently"
