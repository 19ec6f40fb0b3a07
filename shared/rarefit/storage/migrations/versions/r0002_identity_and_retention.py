"""A name for the database, and a memory of how long predictions are kept."""

from secrets import token_hex

from alembic import op
from sqlalchemy import Column, Double, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    identity = op.create_table("identity", Column("id", Text, primary_key=True))
    op.bulk_insert(identity, [{"id": token_hex(8)}])
    op.create_table("retention", Column("days", Double, primary_key=True))
