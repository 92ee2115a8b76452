"""What can be told of a word from its look alone, in any language."""

import pyarrow.compute as pc

from ngramdb.support.arrays import Ints, Strings, join

_FEATURES = (
    r"^\p{Lu}",  # It starts with a capital.
    r".\p{Lu}",  # It has a capital later on.
    r"\p{N}",  # It has a digit.
    r"\p{Pd}",  # It has a dash.
    r"\p{L}",  # It has a letter.
)


def shapes_of(words: Strings) -> Strings:
    """A word's *shape* has a 1 or a 0 for each feature above. `Paris` is 10001, and `3-D` is 01111."""
    return join(*(pc.match_substring_regex(words, feature).cast("int8").cast(words.type) for feature in _FEATURES))


def with_endings(shapes: Strings, words: Strings, letters: int) -> Strings:
    """Add each word's last letters to its shape. With two letters, `Paris` gives `10001 is`."""
    return join(shapes, pc.utf8_slice_codeunits(words, -letters), separator=" ")


def indexes_in(keys: Strings, among: Strings) -> Ints:
    """Return the index of each key in `among`, or `len(among)` for a key that is not there."""
    return pc.index_in(keys, among).fill_null(len(among)).to_numpy()
