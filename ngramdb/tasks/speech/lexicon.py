"""The words that labels can spell, as a trie of their bytes. A *node* is the start of one word or more."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from ngramdb.counting.vocabulary import unite_sorted
from ngramdb.errors import ModelError, UsageError
from ngramdb.models.model import Model
from ngramdb.models.tables.compiling import compiled, inlined
from ngramdb.models.tables.look_up import hash_words
from ngramdb.settings import END, START, UNKNOWN
from ngramdb.support.arrays import MISSING, Floats, Ints, Strings, as_mask, strings, text_bytes
from ngramdb.tasks.speech.labels import Labels

ROOT = 0
LEAST_LOG10 = -99.0  # in place of a probability of 0, so that some hypothesis always has a score
START_ID, END_ID, UNKNOWN_ID = range(3)  # the other words follow these

NODE = np.dtype(
    [
        ("byte", np.int16),  # its last
        ("children", np.int16),  # how many it has. They lie side by side
        ("first_child", np.int32),
        ("word", np.int32),  # the id of the word that it spells, which is that of <unk> if there is none
        ("best", np.float32),  # the highest log10 unigram probability of a word that starts with it
        ("heat", np.float32),  # the largest share of a hot word that it spells
    ]
)
LABEL = np.dtype([("start", np.int32), ("stop", np.int32), ("letters", np.int32), ("starts_word", np.int32)])


class Lexicon(NamedTuple):
    """All that the search needs of the words and the labels."""

    nodes: Any
    hashes: Ints  # of the words, by id
    labels: Any  # each one's text lies between its start and its stop in `spellings`
    spellings: Ints
    unknown: float  # the log10 unigram probability of <unk>


def lexicon_of(model: Model, labels: Labels, hotwords: Sequence[str]) -> tuple[Lexicon, list[str]]:
    """The second result has the words by id."""
    tokenizer = model.tokenizer
    if tokenizer.splits_words:
        raise ModelError(f"{model.name}: its tokens are parts of words. Make it with --tokenizer whitespace")
    texts, hot = (list(map(tokenizer.normalize_part, some)) for some in (labels.texts, hotwords))
    letters = "".join(sorted(set("".join(texts))))
    for word in (word for word in hot if not set(word) <= set(letters)):
        raise UsageError(f"the labels cannot spell the hot word {word!r}. Write it with {letters[:60]!r}")

    markers, words = strings([START, END, UNKNOWN]), model.all_words()
    words, _ = unite_sorted([words.filter(pc.invert(pc.is_in(words, markers))), strings(hot)])
    log10, unknown = _unigrams(model, words), float(_unigrams(model, markers)[UNKNOWN_ID])
    spelled = _spelled_by(letters, words, log10, model.name)
    words, log10 = words.filter(spelled), log10[spelled]

    edges = np.append(0, np.cumsum(pc.binary_length(words).to_numpy(), dtype=np.int64))
    nodes = _trie_of(np.frombuffer(bytes(text_bytes(words)), np.uint8), edges, log10, np.zeros(1 + edges[-1], NODE))
    for text in (word.encode() for word in hot):
        node = ROOT
        for length, byte in enumerate(text, 1):
            node = child_of(nodes, node, byte)
            nodes["heat"][node] = max(nodes["heat"][node], length / len(text))

    stops = np.cumsum([len(text.encode()) for text in texts], dtype=np.int64)
    # One more label ends the last word.
    rows = [*zip([0, *stops], stops, map(len, texts), labels.starts_word), (0, 0, 0, True)]
    by_id = [*markers.to_pylist(), *words.to_pylist()]
    spellings = np.frombuffer("".join(texts).encode(), np.uint8)
    return Lexicon(nodes, hash_words(strings(by_id)), np.array(rows, LABEL), spellings, unknown), by_id


def _unigrams(model: Model, words: Strings) -> Floats:
    log10 = model.evaluate(words, np.arange(len(words), dtype=np.int32)[:, None]).log10
    return np.fmin(np.fmax(log10, LEAST_LOG10), 0)


def _spelled_by(letters: str, words: Strings, log10: Floats, name: str) -> Any:
    """Which words have only these letters. It is an error if the other words with letters are likelier, together."""
    alphabet = "".join(f"\\x{{{ord(letter):x}}}" for letter in letters)
    spelled = as_mask(pc.match_substring_regex(words, f"^[{alphabet}]+$" if letters else "^$"))
    lost = 10**log10 * (as_mask(pc.match_substring_regex(words, r"\pL")) & ~spelled)
    if not spelled.any() or lost.sum() > (10 ** log10[spelled]).sum():
        example = f", such as {words[int(lost.argmax())].as_py()!r}" if len(words) else ""
        raise ModelError(
            f"{name}: the labels cannot spell most of its words{example}. Make it from text in their letters and "
            "their case. A model that is made or loaded with --lowercase takes labels in either case"
        )
    return spelled


@compiled
def _trie_of(data: Ints, edges: Ints, log10: Floats, nodes: Any) -> Any:
    """The words are sorted, and lie in `data` between the `edges`. So those of a node follow each other."""
    ranges, used = np.empty((len(nodes), 3), np.int64), 1  # for each node: its first word, the end of them, its length
    ranges[ROOT, 0], ranges[ROOT, 1], ranges[ROOT, 2], number = 0, len(log10), 0, ROOT
    while number < used:
        node, length = nodes[number], ranges[number, 2]
        node["first_child"], node["word"] = used, UNKNOWN_ID
        for word in range(ranges[number, 0], ranges[number, 1]):
            if edges[word] + length == edges[word + 1]:
                node["word"] = UNKNOWN_ID + 1 + word
                continue
            byte = data[edges[word] + length]
            if used == node["first_child"] or nodes[used - 1]["byte"] != byte:
                nodes[used]["byte"], nodes[used]["best"] = byte, log10[word]
                ranges[used, 0], ranges[used, 2], used = word, length + 1, used + 1
            nodes[used - 1]["best"], ranges[used - 1, 1] = max(nodes[used - 1]["best"], log10[word]), word + 1
        node["children"], number = used - node["first_child"], number + 1
    return nodes[:used].copy()


@inlined
def child_of(nodes: Any, node: int, byte: int) -> int:
    """The node that has this byte more, or `MISSING`."""
    if node != MISSING:
        for child in range(nodes[node]["first_child"], nodes[node]["first_child"] + nodes[node]["children"]):
            if nodes[child]["byte"] == byte:
                return child
    return MISSING
