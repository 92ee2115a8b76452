"""Record how each source was read and how to know it again, and the edition of the rules."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for name in ("dialect", "head", "stamp", "twins"):
        op.add_column("sources", sa.Column(name, sa.Text, nullable=False, server_default=""))
    op.add_column("sources", sa.Column("displaced", sa.Integer, nullable=False, server_default="0"))
    for table in ("settings", "sources"):
        op.add_column(table, sa.Column("rules", sa.Integer, nullable=False, server_default="1"))
