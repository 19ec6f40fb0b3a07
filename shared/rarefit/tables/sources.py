"""Open a file as a table."""

from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from rarefit.tables.table import Cells, Table, arrow_cells


def read_table(source: str | Path | bytes) -> Table:
    content = source if isinstance(source, bytes) else Path(source).read_bytes()
    if content.startswith(b"PAR1"):
        data = pyarrow.parquet.ParquetFile(pa.BufferReader(content)).read()
        return Table(
            [arrow_cells(n, c) for n, c in zip(data.column_names, data.columns, strict=True)]
        )
    names = pyarrow.csv.open_csv(pa.BufferReader(content)).schema.names
    text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    data = pyarrow.csv.read_csv(pa.BufferReader(content), convert_options=text)
    return Table([Cells(n, c) for n, c in zip(names, data.columns, strict=True)], ",")
