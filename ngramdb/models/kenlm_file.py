"""The model in a binary file of KenLM's. It is mapped, and only its words are read when it is opened."""

from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from ngramdb.counting.vocabulary import unite_sorted
from ngramdb.errors import InputError
from ngramdb.models.arpa.sort import require_memory, sort_entries
from ngramdb.models.backoff import BackoffModel, Entries
from ngramdb.models.foreign import ForeignModel, Splitting
from ngramdb.models.model import Storage
from ngramdb.models.table_model import mapped
from ngramdb.models.tables.kenlm_layout import UnsupportedError, read_layout
from ngramdb.models.tables.kenlm_look_up import index_of, trie_rows
from ngramdb.models.tables.layout import KENLM_TRIE
from ngramdb.models.tables.look_up import hash_words
from ngramdb.models.tables.scoring import words_alone
from ngramdb.settings import AnyPath
from ngramdb.support.arrays import Floats, Ints, Strings, split_at, strings
from ngramdb.support.budget import Budget
from ngramdb.tokens.markers import MARKERS

_WAY_OUT = "Use the ARPA file that it was built from, or build it again"


class KenlmModel(ForeignModel):
    def __init__(self, path: AnyPath, given: Splitting) -> None:
        content = mapped(path)
        try:
            tables, words = read_layout(content)
        except UnsupportedError as error:
            raise InputError(f"{path}: this file of KenLM's cannot be read, since {error}. {_WAY_OUT}") from None
        except ValueError as error:
            raise _damaged(path, str(error)) from None
        super().__init__(path, tables["size"].tolist(), given)
        # KenLM's words are bytes. Those that are not UTF-8 can match no text, and only need a spelling of their own.
        self._words = split_at(words[:-1].decode(errors="backslashreplace").encode(), b"\0")
        if self._settings["lowercase"]:
            self._words = self._folded(self._words)
        self._storage = Storage(np.frombuffer(content, np.uint8), tables, index_of(hash_words(self._words)))

    def storage(self) -> Storage:
        return self._storage

    def _split_by(self, given: Splitting) -> "KenlmModel":
        return KenlmModel(self.path, given)

    @cached_property
    def _sorted(self) -> tuple[Strings, list[Ints]]:
        return unite_sorted([self._words, strings(MARKERS)])

    def all_words(self) -> Strings:
        return self._sorted[0]

    def _whole_backoff(self, budget: Budget) -> BackoffModel:
        """A trie's row has only its first word. The others are those of its parent, which points to it."""
        data, tables, _ = self._storage
        if tables[0]["kind"] != KENLM_TRIE:
            return super()._whole_backoff(budget)
        require_memory(self._sizes, self.name, budget)
        words, (new_ids, _) = self._sorted
        is_odd = pc.match_substring_regex(words, r"^$|[ \t\n]")
        self._require(
            len(words) == len(self._words) and not pc.any(is_odd).as_py(),
            "some of its words are empty, hold a space or stand twice",
        )
        _, values = words_alone(*self._storage, hash_words(words))
        orders, keys = [[self._entries(np.arange(len(words), dtype=np.int32)[:, None], values)]], new_ids[:, None]
        for below, table in pairwise(tables):
            pointers, ids, values = trie_rows(data, below, table)
            is_sound = pointers[0] == 0 and pointers[-1] == len(ids) and (pointers[:-1] <= pointers[1:]).all()
            self._require(is_sound and ((ids >= 0) & (ids < len(words))).all(), "its trie is broken")
            keys = np.column_stack([new_ids[ids], keys.repeat(np.diff(pointers), axis=0)])
            orders.append([self._entries(keys, values)])
        del keys, values, pointers, ids
        return replace(sort_entries(words, orders), settings=self.settings())

    def _entries(self, keys: Ints, values: Floats) -> Entries:
        self._require((values < np.inf).all(), "some of its values are no numbers")
        return Entries(keys, np.minimum(values[:, 0], 0), values[:, 1].copy() if keys.shape[1] < self.order else None)

    def _require(self, is_sound: object, cause: str) -> None:
        if not is_sound:
            raise _damaged(self.path, cause)


def _damaged(path: AnyPath, cause: str) -> InputError:
    return InputError(f"{path}: this file of KenLM's is damaged: {cause}. Fetch it again, or use its ARPA file")
