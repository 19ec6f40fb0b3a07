"""The first tables."""

from alembic import op
from sqlalchemy import JSON, Column, Double, ForeignKey, ForeignKeyConstraint, Integer, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    _create_datasets()
    _create_knowledge_base()
    _create_registry()
    _create_jobs()
    _create_keys()


def _create_datasets() -> None:
    op.create_table(
        "datasets",
        Column("id", Text, primary_key=True),
        Column("blob", Text, index=True),
        Column("source", Text),
        Column("digest", Text, nullable=False),
        Column("roles", JSON, nullable=False),
        Column("summary", JSON, nullable=False),
        Column("created_at", Double, nullable=False),
    )
    op.create_table(
        "recommendations",
        Column("id", Text, primary_key=True),
        Column("dataset_id", Text, ForeignKey("datasets.id"), nullable=False, index=True),
        Column("body", JSON, nullable=False),
        Column("created_at", Double, nullable=False),
    )


def _create_knowledge_base() -> None:
    op.create_table(
        "snapshots",
        Column("id", Text, primary_key=True),
        Column("blob", Text, nullable=False, index=True),
        Column("datasets", Integer, nullable=False),
        Column("note", Text, nullable=False),
        Column("created_at", Double, nullable=False),
    )
    op.create_table(
        "publications",
        Column("position", Integer, primary_key=True),
        Column("snapshot_id", Text, ForeignKey("snapshots.id"), nullable=False),
    )
    op.create_table(
        "enrolments",
        Column("name", Text, primary_key=True),
        Column("dataset_id", Text, ForeignKey("datasets.id"), nullable=False),
        Column("family", Text),
        Column("credit", Text, nullable=False),
    )


def _create_registry() -> None:
    op.create_table(
        "models",
        Column("name", Text, primary_key=True),
        Column("last_version", Integer, nullable=False),
    )
    op.create_table(
        "versions",
        Column("model", Text, ForeignKey("models.name"), primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("blob", Text, nullable=False, index=True),
        Column("summary", JSON, nullable=False),
        Column("report", JSON, nullable=False),
        Column("gate", JSON),
        Column("created_at", Double, nullable=False),
    )
    op.create_table(
        "aliases",
        Column("model", Text, primary_key=True),
        Column("alias", Text, primary_key=True),
        Column("version", Integer, nullable=False),
        Column("earlier", JSON, nullable=False),
        ForeignKeyConstraint(["model", "version"], ["versions.model", "versions.number"]),
    )
    op.create_table(
        "audit",
        Column("id", Integer, primary_key=True),
        Column("subject", Text, nullable=False, index=True),
        Column("actor", Text, nullable=False),
        Column("action", Text, nullable=False),
        Column("detail", JSON, nullable=False),
        Column("at", Double, nullable=False),
    )


def _create_jobs() -> None:
    op.create_table(
        "jobs",
        Column("id", Text, primary_key=True),
        Column("kind", Text, nullable=False),
        Column("request", JSON, nullable=False),
        Column("dataset_ids", JSON, nullable=False),
        Column("idempotency_key", Text, unique=True),
        Column("actor", Text, nullable=False),
        Column("request_id", Text),
        Column("status", Text, nullable=False, index=True),
        Column("progress", Double, nullable=False),
        Column("step", JSON, nullable=False),
        Column("attempts", Integer, nullable=False),
        Column("attempt_limit", Integer, nullable=False),
        Column("token", Text),
        Column("claimable_at", Double, nullable=False),
        Column("result", JSON),
        Column("error", JSON),
        Column("created_at", Double, nullable=False),
        Column("finished_at", Double),
    )


def _create_keys() -> None:
    op.create_table(
        "keys",
        Column("id", Text, primary_key=True),
        Column("hash", Text, nullable=False, unique=True),
        Column("name", Text, nullable=False),
        Column("scope", Text, nullable=False),
        Column("setting", Text),
        Column("created_at", Double, nullable=False),
        Column("revoked_at", Double),
    )
