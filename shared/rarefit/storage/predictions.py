"""Logged predictions, a batch to a row: a row for each would cost more than the scoring."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from sqlalchemy import delete, insert, null, select, update

from rarefit.monitoring.records import Records, first_id_at, record_type
from rarefit.storage.database import LARGE_ROWS_AT_ONCE, Database, in_chunks
from rarefit.storage.tables import batches, keepers, outcomes, retention, tallies, versions
from rarefit.storage.tallies import HOUR, hour_of, log_lock


@dataclass(frozen=True, eq=False)
class Batch:
    """A shadow's batch has the id of the one that it shadows, and some of its tokens."""

    id: str
    model: str
    version: int
    is_shadow: bool
    records: Records
    kept: bytes | None = None


class Predictions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, batch: Batch) -> bool:
        """False if its version is gone, or if an attempt that seemed to fail did store it."""
        name, number = batch.model, batch.version
        with self._database.write(log_lock(name)) as connection:
            is_registered, is_stored, may_keep = connection.execute(
                select(
                    select(versions).filter_by(model=name, number=number).exists(),
                    select(batches).filter_by(id=batch.id, version=number).exists(),
                    select(keepers).filter_by(model=name).exists(),
                )
            ).one()
            if is_stored or not is_registered:
                return False
            row = {
                "id": batch.id,
                "model": name,
                "version": number,
                "is_shadow": batch.is_shadow,
                "classes": batch.records["probabilities"].shape[1],
                "records": batch.records.tobytes(),
                "kept": batch.kept if may_keep else None,
            }
            connection.execute(insert(batches), row)
        return True

    def find(self, ids: Iterable[str], *, with_rows: bool = False) -> Iterator[Batch]:
        """The batches with these ids, oldest first, each followed by its shadow."""
        columns = [column for column in batches.c if column.name != "kept"]
        query = select(*columns, batches.c.kept if with_rows else null().label("kept"))
        query = query.order_by(batches.c.id, batches.c.is_shadow)
        query = query.execution_options(yield_per=LARGE_ROWS_AT_ONCE)
        for chunk in in_chunks(ids):
            wanted = query.where(batches.c.id.in_(chunk))
            with self._database.read() as connection, connection.execute(wanted) as rows:
                for row in rows:
                    records = np.frombuffer(row.records, record_type(row.classes))
                    yield Batch(row.id, row.model, row.version, row.is_shadow, records, row.kept)

    def forget_rows(self, name: str) -> None:
        own = (batches.c.model == name, batches.c.kept.is_not(None))
        with self._database.write(log_lock(name)) as connection:
            connection.execute(update(batches).where(*own).values(kept=None))

    def forget_model(self, name: str) -> None:
        """Delete what does not go by itself with the model's versions."""
        with self._database.write(log_lock(name)) as connection:
            for table in (outcomes, keepers):
                connection.execute(delete(table).where(table.c.model == name))

    def retention_days(self, given: float | None) -> float | None:
        """The days last given. A shell without the server's settings must not shorten them."""
        with self._database.write("retention") as connection:
            if given is not None:
                connection.execute(delete(retention))
                connection.execute(insert(retention).values(days=given))
            days: float | None = connection.scalar(select(retention.c.days))
        return days

    def forget_before(self, seconds: float) -> None:
        """Delete whole hours of every model's predictions, outcomes and tallies."""
        hour = hour_of(seconds)
        first = first_id_at(hour * HOUR)
        with self._database.write("retention") as connection:
            connection.execute(delete(batches).where(batches.c.id < first))
            connection.execute(delete(outcomes).where(outcomes.c.batch < first))
            connection.execute(delete(tallies).where(tallies.c.hour < hour))
