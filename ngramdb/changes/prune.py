"""Cut a store's rare n-grams off.

Most rows go, so it is quicker to write those that stay into empty tables than to delete the others one by one.
"""

from collections.abc import Iterator

from sqlalchemy import Connection

from ngramdb.counting.counter import count
from ngramdb.store.read.cuts import Cut, require_cuttable
from ngramdb.store.read.scan import Page, scan
from ngramdb.store.tables import ngrams
from ngramdb.store.write.session import Session
from ngramdb.store.write.transaction import Change
from ngramdb.store.write.upsert import upsert
from ngramdb.support.threads import parallel_map


def prune(session: Session, min_count: int) -> Change:
    store, order = session.store, session.store.settings.order
    require_cuttable(store, min_count)
    if min_count == 1:
        return Change()

    def rows_that_stay(connection: Connection) -> Iterator[Page]:
        for n in range(1, order + 1):
            session.progress("Reading", (n - 1) / order)
            yield from scan(connection, n, ngrams.c.count >= min_count if n > 1 else None)

    with session.transaction(store.settings) as transaction:
        with store.snapshot() as connection:
            counts = count(parallel_map(Page.ngrams, rows_that_stay(connection), threads=1), order, session.budget)
        transaction.start_empty()
        transaction.cut = transaction.cut.plus(Cut.at(min_count))
        upsert(transaction, counts, session.progress)
        return transaction.finish()
