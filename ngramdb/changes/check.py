"""Audit a store, and rebuild everything that is derived from its counts."""

from ngramdb.budget import Resources
from ngramdb.store import audit
from ngramdb.store.session import writing
from ngramdb.store.store import Store
from ngramdb.store.transaction import Transaction


def check(store: Store, resources: Resources, repair: bool) -> list[str]:
    settings = store.settings
    if repair:
        with store.snapshot() as connection:
            if faults := audit.damage(connection, settings):  # statistics cannot be built on that
                return faults
        with writing(store.path), Transaction(store.path, settings, resources, large_statements=True) as transaction:
            connection = transaction.flush()
            audit.rebuild(connection)
            transaction.orders = audit.measure_orders(connection, settings.order)
    with store.snapshot() as connection:
        return list(audit.problems(connection, settings))
