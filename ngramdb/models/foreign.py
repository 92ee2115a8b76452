"""A model in a format that other tools write too: ARPA, or KenLM's. Such a file does not fix how its text is split."""

from abc import abstractmethod
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from ngramdb.errors import InputError, ModelError, UsageError
from ngramdb.models.model import Certainty, Model
from ngramdb.models.table_model import TableModel
from ngramdb.settings import AnyPath, Settings
from ngramdb.support.arrays import Strings, strings
from ngramdb.tokens.tokenizers import Tokenizer, canonical_name, load_tokenizer

_STRAY_CONTROLS = 0.001  # the probability that control characters may have by accident, as in text from the web

Splitting = tuple[str | None, bool | None]
"""The name of a tokenizer, and whether to fold case. Either may be left open."""


class ForeignModel(TableModel):
    _words: Strings  # by id

    def __init__(self, path: AnyPath, sizes: list[int], given: Splitting, in_file: Splitting = (None, None)) -> None:
        """What the caller says of the text comes before what the file says."""
        self._given = tokenizer, lowercase = given
        self.certainty = Certainty.GIVEN if tokenizer else Certainty.NAMED_IN_FILE if in_file[0] else Certainty.GUESSED
        settings = {
            "smoothing": "unknown",
            "order": len(sizes),
            "tokenizer": tokenizer or in_file[0] or "whitespace",
            "lowercase": bool(in_file[1]) if lowercase is None else lowercase,
            "vocabulary": sizes[0] - 1,
        }
        super().__init__(path, sizes, settings, has_unknown=True)

    def _folded(self, words: Strings) -> Strings:
        """The words in lower case, unless two would then be the same."""
        folded = self._splitter.normalize(" ".join(words.to_pylist())).split(" ")
        return strings(folded) if len(set(folded)) == len(folded) == len(words) else words

    @cached_property
    def _splitter(self) -> Tokenizer:
        """It is loaded late, since a mixture may split the text by another part's."""
        name = self._settings["tokenizer"]
        # A name with a colon stands for a file or a hub model, which a stranger's file must not make us fetch.
        if self._given[0] is None and (":" in name or not _is_tokenizer(name)):
            raise InputError(
                f"{self.path}: it names the tokenizer {name!r}, which is not loaded unasked. Give that as --tokenizer "
                "if you trust it, or --tokenizer whitespace for text that is already split"
            )
        return load_tokenizer(Settings(self.order, name, self._settings["lowercase"]))

    @property
    def text_settings(self) -> Settings:
        return self._splitter.settings

    @cached_property
    def tokenizer(self) -> Tokenizer:
        """Every tokenizer cuts text at control characters, but NeMo spells token ids with them."""
        controls = self._words.filter(pc.match_substring_regex(self._words, r"^\p{Cc}+$"))
        keys = np.arange(len(controls), dtype=np.int32)[:, None]
        if len(controls) and (10.0 ** np.minimum(self.evaluate(controls, keys).log10, 0)).sum() > _STRAY_CONTROLS:
            raise ModelError(
                f"{self.path}: some of its words, such as {controls[0].as_py()!r}, are "
                "control characters, at which ngramdb cuts text. Score with `ngramdb.kenlm.Model`, which does not"
            )
        return self._splitter

    @abstractmethod
    def _split_by(self, given: Splitting) -> "ForeignModel":
        """The same file, for text that is split in another way."""

    def joining(self, leader: Model) -> Model:
        if self.certainty >= leader.certainty:
            return super().joining(leader)
        (tokenizer, lowercase), text = self._given, leader.text_settings
        joined = self._split_by(
            (tokenizer or text.tokenizer_option, text.lowercase if lowercase is None else lowercase)
        )
        Model.joining(joined, leader)
        return self if joined._words.equals(self._words) else joined  # this one may have its tables ready


def _is_tokenizer(name: str) -> bool:
    try:
        return bool(canonical_name(name))
    except UsageError:
        return False
