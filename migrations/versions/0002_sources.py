"""Record more of how each source was read. The counts are not touched."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("sources", sa.Column("dialect", sa.Text, nullable=False, server_default=""))
    for table in ("settings", "sources"):
        op.add_column(table, sa.Column("rules", sa.Integer, nullable=False, server_default="1"))
