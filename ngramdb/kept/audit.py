"""Check that a store's kept text, its index and its counts agree."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np
from sqlalchemy import Connection, func, select

from ngramdb.counting.vocabulary import Vocabulary
from ngramdb.kept.sentences import KeptSentence, matching
from ngramdb.kept.tables import documents, indexed_words
from ngramdb.store.checksums import Checksums
from ngramdb.store.read.orders import OrderStatistics, read_orders
from ngramdb.store.tables import sources
from ngramdb.support.batching import batched
from ngramdb.support.budget import Budget
from ngramdb.tokens.padding import pad_stream, windows_of
from ngramdb.tokens.token_ids import LINE_END_ID, encode_sentences, ends_sentence
from ngramdb.tokens.tokenizers import Tokenizer


def text_faults(tokenizer: Tokenizer, connection: Connection, order: int) -> Iterator[str]:
    """The checksum of the top order sums a hash of each n-gram, so the text need not be counted to be compared."""
    measured, tokens = OrderStatistics(), Counter[int]()
    size = tokenizer.batch_characters(Budget.most_batch_characters)
    batches = batched(matching(connection, ""), lambda row: len(row.text), size)
    for statistics, by_document in map(partial(_measure, tokenizer, order), batches):
        measured = measured.plus(statistics)
        tokens.update(by_document)
    stored = read_orders(connection, order)[-1]
    has_source = documents.c.source.in_(select(sources.c.id))
    recorded = connection.execute(select(documents.c.id, documents.c.tokens).where(has_source))
    total = tokens.total()
    wrong = sum(number != tokens.pop(id_, 0) for id_, number in recorded)
    if (stored.total, stored.checksum) != (measured.total, measured.checksum) or tokens:
        yield "the kept text differs from the counts, so one was changed. Restore a backup, or count the corpus again"
    elif wrong or connection.execute(select(func.coalesce(func.sum(indexed_words.c.cnt), 0))).scalar_one() != total:
        yield "the index or the sizes of the documents differ from the kept text. `check --repair` rebuilds them"


def _measure(tokenizer: Tokenizer, order: int, rows: list[KeptSentence]) -> tuple[OrderStatistics, Counter[int]]:
    batch = encode_sentences([row.given for row in rows], tokenizer)
    sizes = np.diff(np.cumsum(~ends_sentence(batch.ids), dtype=np.int64)[batch.ids == LINE_END_ID], prepend=0)
    tokens = Counter[int]()
    for row, size in zip(rows, sizes.tolist()):
        tokens[row.document] += size
    for words, padded in pad_stream([batch], order):
        vocabulary, (ids,) = Vocabulary.of([words])
        keys = ids[windows_of(padded, order)]
        checksum, _ = Checksums(vocabulary.words).of(keys, np.ones(len(keys), np.int64))
        return OrderStatistics(total=len(keys), checksum=checksum), tokens
    return OrderStatistics(), tokens
