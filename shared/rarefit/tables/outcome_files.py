"""A table of predictions' ids and their true labels."""

from collections.abc import Iterator
from pathlib import Path

from rarefit.settings import Limits
from rarefit.tables.names import find_column, match_names
from rarefit.tables.sources import name_of, read_batches
from rarefit.tables.spellings import text_of


def read_outcomes(
    source: str | Path, id_column: str | None, label: str, at: str | None
) -> Iterator[dict[str, str]]:
    """A row whose label is still blank is passed over."""
    expected = [column for column in (id_column, label, at) if column]
    for table in read_batches(source, name_of(source), expected, Limits()):
        usual = "id" if match_names(["prediction_id"], table.names) == [None] else "prediction_id"
        named = {"id": id_column or usual, "label": label} | ({"at": at} if at else {})
        columns = [
            table.columns[find_column(column, table.names, f"for --{field}")].as_typed(len(table))
            for field, column in named.items()
        ]
        rows = (dict(zip(named, cells, strict=True)) for cells in zip(*columns, strict=True))
        yield from (row for row in rows if text_of(row["label"]))
