"""Audit a store, and rebuild everything that is derived from its counts."""

from sqlalchemy import delete, insert

from ngramdb.changes import audit
from ngramdb.kept.keeper import keeper_of
from ngramdb.settings import Progress
from ngramdb.store.store import Store
from ngramdb.store.write.session import writing
from ngramdb.store.write.transaction import Transaction
from ngramdb.support.budget import Budget


def check(store: Store, budget: Budget, progress: Progress, repair: bool) -> list[str]:
    if repair:
        if faults := audit.damage(store):  # statistics cannot be built on damaged counts
            return faults
        with writing(store, budget, progress) as session:
            store.close()  # only a new connection can be told where to sort
            with session.transaction(store.settings) as transaction:
                _rebuild_statistics(transaction)
                keeper_of(store, budget, progress).reindex(transaction)
                transaction.finish()
    return audit.problems(store)


def _rebuild_statistics(transaction: Transaction) -> None:
    connection = transaction.connection()
    connection.exec_driver_sql("PRAGMA temp_store = FILE")  # these statements sort more than memory may hold
    for table, definition in audit.derived_tables().items():
        connection.execute(delete(table))
        connection.execute(insert(table).from_select(definition.selected_columns.keys(), definition))
    transaction.orders = audit.measure_orders(connection, transaction.settings.order)
