"""Bring an older store to the newest format, through the Alembic revisions in `migrations/`."""

from pathlib import Path

from sqlalchemy import Connection

_PACKAGE = Path(__file__).parent.parent
# A wheel has the folder inside the package, and a checkout has it beside.
_MIGRATIONS = _PACKAGE / "migrations" if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parent / "migrations"


def upgrade(connection: Connection) -> None:
    """Apply the revisions that the store lacks, inside the caller's transaction, so that all or none take effect."""
    # Alembic takes longer to import than a small ingest takes to run, and most commands never need it.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
