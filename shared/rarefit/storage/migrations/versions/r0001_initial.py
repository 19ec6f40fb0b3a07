"""The first tables."""

from alembic import op
from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Integer,
    LargeBinary,
    Text,
)

revision = "0001"
down_revision = None


def upgrade() -> None:
    _create_datasets()
    _create_knowledge_base()
    _create_registry()
    _create_jobs()
    _create_keys()
    _create_rollouts()
    _create_prediction_log()
    _create_console()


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


def _create_console() -> None:
    op.create_table(
        "sessions",
        Column("hash", Text, primary_key=True),
        Column("kind", Text, nullable=False),
        Column("key_id", Text, nullable=False),
        Column("expires_at", Double, nullable=False),
    )
    op.create_table(
        "uploads",
        Column("id", Text, primary_key=True),
        Column("blob", Text, nullable=False, index=True),
        Column("name", Text, nullable=False),
        Column("preview", JSON, nullable=False),
        Column("created_at", Double, nullable=False),
    )


def _goes_with_its_version() -> ForeignKeyConstraint:
    own, versions_own = ["model", "version"], ["versions.model", "versions.number"]
    return ForeignKeyConstraint(own, versions_own, ondelete="CASCADE")


def _create_rollouts() -> None:
    op.create_table(
        "profiles",
        Column("model", Text, primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("profile", JSON, nullable=False),
        Column("blob", Text, index=True),
        _goes_with_its_version(),
    )
    op.create_table(
        "rollouts",
        Column("model", Text, primary_key=True),
        Column("role", Text, primary_key=True),
        Column("alias", Text, nullable=False),
        Column("version", Integer, nullable=False),
        Column("share", Double),
        _goes_with_its_version(),
        ForeignKeyConstraint(
            ["model", "alias"], ["aliases.model", "aliases.alias"], ondelete="CASCADE"
        ),
    )
    op.create_table(
        "keepers",
        Column("model", Text, primary_key=True),
        Column("retrain", Boolean, nullable=False),
    )


def _create_prediction_log() -> None:
    op.create_table(
        "batches",
        Column("id", Text, primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("model", Text, nullable=False, index=True),
        Column("is_shadow", Boolean, nullable=False),
        Column("classes", Integer, nullable=False),
        Column("records", LargeBinary, nullable=False),
        Column("kept", LargeBinary),
        _goes_with_its_version(),
    )
    op.create_table(
        "outcomes",
        Column("model", Text, primary_key=True),
        Column("id", Text, primary_key=True),
        Column("batch", Text, nullable=False, index=True),
        Column("label", Text, nullable=False),
        Column("at", Double, nullable=False),
    )
    op.create_table(
        "tallies",
        Column("model", Text, primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("hour", Integer, primary_key=True),
        Column("tally", LargeBinary, nullable=False),
        Column("counts", LargeBinary, nullable=False),
        _goes_with_its_version(),
    )
