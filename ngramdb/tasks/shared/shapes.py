"""What can be told of a word from its look alone, in any language."""

import pyarrow.compute as pc

from ngramdb.arrays import Ints, Strings, join

_FEATURES = (r"^\p{Lu}", r".\p{Lu}", r"\p{N}", r"\p{Pd}", r"\p{L}")  # a capital first or later, digit, dash, letter


def shapes_of(words: Strings) -> Strings:
    return join(*(pc.match_substring_regex(words, feature).cast("int8").cast(words.type) for feature in _FEATURES))


def with_endings(shapes: Strings, words: Strings, letters: int) -> Strings:
    return join(shapes, pc.utf8_slice_codeunits(words, -letters), separator=" ")


def positions_in(keys: Strings, among: Strings) -> Ints:
    """One past the end for a key that is not there."""
    return pc.index_in(keys, among).fill_null(len(among)).to_numpy()
