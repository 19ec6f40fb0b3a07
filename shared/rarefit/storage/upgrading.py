"""Bringing a database to the revision that this release works with."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from rarefit.errors import UnreadableArtifact

# Known here so that an up-to-date database opens without importing Alembic.
REVISION = "0002"
MIGRATIONS = Path(__file__).with_name("migrations")


def stored_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if revision is not None and revision > REVISION:
        raise UnreadableArtifact(
            f"The database is at revision {revision}, and this rarefit knows up to {REVISION}. "
            "Upgrade rarefit."
        )
    return revision


def upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
