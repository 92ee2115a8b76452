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
from ngramdb.tasks.shared.lattice import END_TOKEN, START_TOKEN, Lattice
from ngramdb.tasks.shared.ragged import edges_of, spread
from ngramdb.tasks.shared.viterbi import search
from ngramdb.tasks.tag.lexicon import Lexicon
from ngramdb.tasks.tag.transitions import Transitions
from ngramdb.tokens.markers import MARKERS, WORD, lines_of
from ngramdb.tokens.token_ids import sentence_batches
from ngramdb.tokens.tokenizers import Sentence

_ORDER = 3
_BEAM = 2  # The search drops a path that falls this far, in log10, behind the best one.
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
        states = np.concatenate([[START_TOKEN, END_TOKEN], self._lexicon.token_states, [END_TOKEN]])
        trigrams = np.pad(states[keys], [(0, 0), (_ORDER - order, 0)], constant_values=START_TOKEN)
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
        """Return the tags of all the sentences, end to end. In the lattice a word is a slot, and a state is an arc."""
        numbers: dict[str, int] = {}
        ids = np.array([numbers.setdefault(word, len(numbers)) for sentence in sentences for word in sentence], int)
        emissions = self._lexicon.emissions(self._tokenizer.ready(numbers))  # once for each distinct word
        edges = edges_of(emissions.sizes)
        _, arcs = spread(edges[ids], edges[ids + 1])
        lattice = Lattice(
            sentence_sizes=np.array([len(words) for words in sentences]),
            slot_sizes=emissions.sizes[ids],
            arc_sizes=np.ones(len(arcs), int),
            weights=emissions.log10[arcs],
            tokens=emissions.states[arcs],
        )
        best = search(lattice, self._transitions.score, _ORDER, _BEAM)
        states = emissions.states[edges[ids] + best.choices]
        return self._lexicon.tag_names[self._lexicon.state_tags[states]].tolist()


def _tagged_only(store: Store, counted: dict[str, int]) -> dict[str, int]:
    """Leave out the tokens that have no tag, as a treebank may have a few. Refuse a store in which half have none."""
    way_out = "Ingest text such as `the/DT cat/NN` with --tokenizer whitespace"
    if store.settings.tokenizer != "whitespace":
        raise ModelError(f"{store.path}: its tokenizer is {store.settings.tokenizer}, which splits word/TAG. {way_out}")
    tagged = {token: count for token, count in counted.items() if all(token.rpartition("/"))}
    if 2 * sum(tagged.values()) <= sum(counted.values()):
        raise ModelError(f"{store.path}: the store does not hold tagged words. {way_out}")
    return tagged
