"""The words that stand near a word, within a window, more often than chance would have it."""

from collections import Counter

import numpy as np

from ngramdb.counting.vocabulary import Vocabulary
from ngramdb.errors import UsageError
from ngramdb.kept.occurrences import find
from ngramdb.kept.sentences import require_text
from ngramdb.search.collocations import Collocation, one_token
from ngramdb.search.measures import measure_named
from ngramdb.store.read.counts import count_of, count_tokens
from ngramdb.store.read.lookup import Lookup
from ngramdb.store.store import Store
from ngramdb.support.arrays import strings
from ngramdb.tokens.token_ids import START_ID, ends_sentence
from ngramdb.tokens.word_filter import WordFilter

MAX_WINDOW = 100


def collocates(
    store: Store, word: str | None, window: int, measure_name: str, min_count: int | None, wanted: WordFilter
) -> list[Collocation]:
    """All of them, best first. A window stops at the edges of its sentence."""
    measure = measure_named(measure_name)
    if word is None or not 1 <= window <= MAX_WINDOW:
        raise UsageError(f"a window goes round one WORD, and has from 1 to {MAX_WINDOW} tokens on each side")
    require_text(store, "a window")
    token, together = one_token(store, word), Counter[str]()
    with store.snapshot() as connection:
        for found in find(connection, store.tokenizer, [(token,)]):
            is_marker = ends_sentence(found.ids) | (found.ids == START_ID)
            counts = np.zeros(len(found.words), np.int64)
            for step in (-1, 1):
                places = found.places
                for _ in range(window):
                    places = places[~is_marker.take(places + step, mode="clip")] + step
                    np.add.at(counts, found.ids[places], 1)
            seen = np.flatnonzero(counts)
            together.update(dict(zip(found.words.take(seen).to_pylist(), counts[seen].tolist())))
        least = measure.min_count if min_count is None else min_count
        others = [other for other, count in together.items() if count >= least and wanted.allows(other)]
        vocabulary, (ids,) = Vocabulary.of([strings(others)])
        own, theirs = count_of(connection, [token]), Lookup(vocabulary, connection).counts(ids[:, None])
        tokens = count_tokens(connection)

    # The observations are pairs of a token and a place in its window, so each word's total grows with the window.
    both, span = np.array([together[other] for other in others], float), 2.0 * window
    scores = measure.score(both, np.full(len(others), span * own), span * theirs, span * tokens)
    rows = zip(others, both.astype(int).tolist(), scores.tolist(), theirs.tolist())
    listed = [
        Collocation(f"{token} {other}", count, score, own, its) for other, count, score, its in rows if score == score
    ]
    return sorted(listed, key=lambda row: (-row.score, -row.count, row.ngram))
