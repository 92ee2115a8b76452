"""Audit a store, and rebuild everything that is derived from its counts."""

from ngramdb.kept.sentences import matching
from ngramdb.kept.writer import TextKeeper
from ngramdb.settings import Progress
from ngramdb.store.read import audit
from ngramdb.store.store import Store
from ngramdb.store.write.rebuild import rebuild_statistics
from ngramdb.store.write.session import writing
from ngramdb.support.budget import Budget


def check(store: Store, budget: Budget, progress: Progress, repair: bool) -> list[str]:
    if repair:
        if faults := audit.damage(store):  # statistics cannot be built on damaged counts
            return faults
        with writing(store, budget, progress) as session:
            store.close()  # only a new connection can be told where to sort
            with session.transaction(store.settings) as transaction:
                rebuild_statistics(transaction)
                if store.settings.keep_text:
                    with store.snapshot() as connection:
                        TextKeeper(transaction, store.tokenizer).reindex(matching(connection, ""))
                transaction.finish()
    return audit.problems(store)
