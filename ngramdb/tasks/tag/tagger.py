"""Part-of-speech tagging by a trigram hidden Markov model, estimated from a store of `word/TAG` text.

It follows TnT (Brants 2000), with one addition: each of the commonest words has states of its own, so that
the tags around it depend on the word too (Pla and Molina 2004).
"""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from ngramdb.counting.rows import NgramArray, concatenate, sum_rows
from ngramdb.errors import ModelError
from ngramdb.settings import END, START
from ngramdb.store.read.followers import all_followers
from ngramdb.store.read.scan import scan
from ngramdb.store.read.windows import numbered
from ngramdb.store.store import Store
from ngramdb.support.arrays import strings
from ngramdb.tasks.shared.ragged import edges_of, spread
from ngramdb.tasks.shared.viterbi import Beam, Lattice, search
from ngramdb.tasks.tag.lexicon import END_STATE, START_STATE, Lexicon
from ngramdb.tasks.tag.transitions import Transitions
from ngramdb.tokens.markers import MARKERS, WORD, lines_of
from ngramdb.tokens.token_ids import sentence_batches
from ngramdb.tokens.tokenizers import Sentence

_ORDER = 3
_BEAM = Beam(margin=2)
_BATCH_CHARACTERS = 2**18


class Tagging(NamedTuple):
    words: list[str]
    tags: list[str]


class Tagger:
    def __init__(self, store: Store) -> None:
        self._tokenizer = store.tokenizer
        with store.snapshot() as connection:
            counted = dict(zip(*all_followers(connection, (), adjusted=False)))
            for marker in MARKERS:
                counted.pop(marker, None)
            counted = _tagged_only(store, counted)
            self._lexicon = Lexicon(counted, store.path)
            trigrams = self._state_trigrams(connection, min(store.settings.order, _ORDER), list(counted))
        self._transitions = Transitions(trigrams, self._lexicon.state_tags)

    def _state_trigrams(self, connection: Connection, order: int, tokens: list[str]) -> NgramArray:
        """Count the trigrams of states, sorted. The n-grams of a store of a lower order get `<s>` in front."""
        keys, counts = numbered(scan(connection, order), order, strings([START, END, *tokens]))
        if not len(keys):
            raise ModelError(f"the store has no counts of order {order}. Ingest tagged text, or import all its orders")
        # The last entry is for any token that is not listed, and so has no tag. It counts as the end of a sentence.
        states = np.concatenate([[START_STATE, END_STATE], self._lexicon.token_states, [END_STATE]])
        trigrams = np.pad(states[keys], [(0, 0), (_ORDER - order, 0)], constant_values=START_STATE)
        state_bits = len(self._lexicon.state_tags).bit_length()
        return concatenate(list(sum_rows([NgramArray(trigrams, counts)], state_bits)))

    def tag(self, sentences: Iterable[Sentence]) -> Iterator[Tagging]:
        """Tag each sentence: a list of words, or text with white space between them. Each line is tagged apart."""
        for batch in sentence_batches(sentences, self._tokenizer, _BATCH_CHARACTERS):
            split = [list(map(WORD.findall, lines_of(each))) if isinstance(each, str) else [each] for each in batch]
            tags = iter(self._tags(list(chain.from_iterable(split))))
            for lines in split:
                words = list(chain.from_iterable(lines))
                yield Tagging(words, list(islice(tags, len(words))))

    def _tags(self, sentences: list[list[str]]) -> list[str]:
        """The tags of all the sentences, end to end. In the lattice a word is a position, and a state is an arc."""
        numbers: dict[str, int] = {}
        ids: list[int] = []
        for sentence in sentences:  # The two markers are numbered from the end, since they come after the words below.
            ids += [*(numbers.setdefault(word, len(numbers)) for word in sentence), -1, -2, -2]
        emissions = self._lexicon.emissions(self._tokenizer.ready(numbers))  # once for each distinct word
        sizes, states, log10 = map(np.append, emissions, ([1, 1], [START_STATE, END_STATE], [0, 0]))
        words, edges = np.array(ids, np.int64), edges_of(sizes)
        _, arcs = spread(edges[:-1][words], edges[1:][words])
        ones = np.ones(len(arcs), np.int64)
        lattice = Lattice(sizes[words], ones, log10[arcs], ones, states[arcs])
        taken, _ = search(lattice, self._transitions.score, _ORDER, _BEAM)
        return self._lexicon.tag_names[self._lexicon.state_tags[lattice.tokens[taken[words >= 0]]]].tolist()


def _tagged_only(store: Store, counted: dict[str, int]) -> dict[str, int]:
    """Leave out the tokens that have no tag, as a treebank may have a few. Refuse a store in which half have none."""
    way_out = "Ingest text such as `the/DT cat/NN` with --tokenizer whitespace"
    if store.settings.tokenizer != "whitespace":
        raise ModelError(f"{store.path}: its tokenizer is {store.settings.tokenizer}, which splits word/TAG. {way_out}")
    tagged = {token: count for token, count in counted.items() if all(token.rpartition("/"))}
    if 2 * sum(tagged.values()) <= sum(counted.values()):
        raise ModelError(f"{store.path}: the store does not hold tagged words. {way_out}")
    return tagged
