"""Open a file as a table, telling its format by its content."""

import os
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from rarefit.errors import InvalidInput, NotFound
from rarefit.settings import Limits
from rarefit.tables.formats import arff, delimited, jsonlines, openml, parquet, workbook
from rarefit.tables.formats.file import File
from rarefit.tables.formats.text import open_text
from rarefit.tables.limits import check_shape, past_limit
from rarefit.tables.table import Table


def name_of(source: str | Path | bytes) -> str:
    return "The upload" if isinstance(source, bytes) else Path(source).name or str(source)


def read_table(source: str | Path, name: str, expected: Sequence[str], limits: Limits) -> Table:
    """All of a table. `expected` are column names that help to find the header."""
    [table] = _read(source, name, expected, limits, whole=True)
    check_shape(name, limits, rows=len(table))
    if not len(table):
        raise InvalidInput(f"{name} has a header but no rows. Add the rows.")
    return table


def read_batches(
    source: str | Path | bytes, name: str, expected: Sequence[str], limits: Limits
) -> Iterator[Table]:
    """A table of any length, in at least one batch of rows."""
    return _read(source, name, expected, limits, whole=False)


def _read(
    source: str | Path | bytes, name: str, expected: Sequence[str], limits: Limits, whole: bool
) -> Iterator[Table]:
    if isinstance(source, str) and source.startswith(openml.PREFIX):
        yield openml.fetch(source, limits)
        return
    try:
        file = File(_content(source, limits), name, expected, limits, whole)
        if whole and file.size > limits.max_upload_bytes:
            raise past_limit(f"{name} has {file.size:,} bytes", "max_upload_bytes", limits)
        yield from _by_format(file)
    except FileNotFoundError:
        raise NotFound(f"There is no file {str(source)!r}. Check the path.") from None
    except MemoryError:
        raise InvalidInput(f"{name} does not fit in memory. Use fewer rows or columns.") from None
    except (
        OSError,
        EOFError,
        UnicodeError,
        zlib.error,
        zipfile.BadZipFile,
        pa.ArrowException,
    ) as e:
        reason = str(getattr(e, "strerror", None) or e).rstrip(".\n")[:200]
        raise InvalidInput(
            f"{name} cannot be read: {reason!r}. Check that it is a whole, undamaged file."
        ) from None


def _content(source: str | Path | bytes, limits: Limits) -> Path | bytes:
    if isinstance(source, bytes):
        return source
    path = Path(os.path.expanduser(source))
    if path.is_file():
        return path
    with path.open("rb") as pipe:  # it can be read only once, so it is kept in memory
        content = bytearray()
        while block := pipe.read(2**20):
            content += block
            if len(content) > limits.max_upload_bytes:
                raise past_limit(
                    f"{path} has over {len(content):,} bytes", "max_upload_bytes", limits
                )
    return bytes(content)


def _by_format(file: File) -> Iterator[Table]:
    if file.starts_with(b"PAR1"):
        return parquet.batches(file)
    if file.starts_with(b"PK\x03\x04"):
        return workbook.batches(file)
    text = open_text(file)
    if arff.START.search(text.head, endpos=100_000):
        return arff.batches(text)
    if jsonlines.START.match(text.head):
        return jsonlines.batches(text)
    return delimited.batches(text)
