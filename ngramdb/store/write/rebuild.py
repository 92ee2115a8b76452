"""Work out the statistics afresh from the counts, as `check --repair` does."""

from sqlalchemy import delete, insert

from ngramdb.store.read.audit import derived_tables, measure_orders
from ngramdb.store.write.transaction import Transaction


def rebuild_statistics(transaction: Transaction) -> None:
    connection = transaction.connection()
    connection.exec_driver_sql("PRAGMA temp_store = FILE")  # these statements sort more than memory may hold
    for table, definition in derived_tables().items():
        connection.execute(delete(table))
        connection.execute(insert(table).from_select(definition.selected_columns.keys(), definition))
    transaction.orders = measure_orders(connection, transaction.settings.order)
