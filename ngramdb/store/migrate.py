"""Run the Alembic revisions that define the schema."""

import sqlite3

import sqlalchemy
from alembic import command
from alembic.config import Config

from ngramdb.store.schema import MIGRATIONS


def upgrade(connection: sqlite3.Connection) -> None:
    """Apply, in one transaction, the revisions that the database lacks."""
    engine = sqlalchemy.create_engine("sqlite://", creator=lambda: connection, poolclass=sqlalchemy.StaticPool)
    with engine.begin() as transaction:
        transaction.exec_driver_sql("BEGIN IMMEDIATE")  # the driver would not start one for DDL
        config = Config(attributes={"connection": transaction})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")
