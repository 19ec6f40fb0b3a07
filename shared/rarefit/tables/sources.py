"""Open a file as a table, telling its format by its content."""

import os
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pyarrow as pa

from rarefit.errors import InvalidInput, NotFound
from rarefit.settings import Limits
from rarefit.tables.formats import arff, delimited, jsonlines, openml, parquet, workbook
from rarefit.tables.formats.file import File
from rarefit.tables.formats.text import open_text
from rarefit.tables.limits import check_shape, past_limit
from rarefit.tables.table import Table

_LARGE_FILE = 16 * 2**20
_DAMAGE = (OSError, EOFError, UnicodeError, zlib.error, zipfile.BadZipFile, pa.ArrowException)


def name_of(source: str | Path | bytes) -> str:
    return "The upload" if isinstance(source, bytes) else Path(source).name or str(source)


def read_table(
    source: str | Path,
    name: str,
    expected: Sequence[str],
    limits: Limits,
    check_start: Callable[[Table], None] | None = None,
) -> Table:
    """All of a table. `expected` are column names that help to find the header.

    `check_start` sees the first rows of a large file, and may refuse it before the rest is parsed.
    """
    if openml.is_named_by(source):
        table = openml.fetch(str(source), limits)
    else:
        with _refusing_faults(source, name):
            file = File(_content(source, limits), name, expected, limits, whole=True)
            if file.size > limits.max_upload_bytes:
                raise past_limit(f"{name} has {file.size:,} bytes", "max_upload_bytes", limits)
            read = _reader_of(file)
            if check_start and file.size > _LARGE_FILE and read is not workbook.batches:
                for start in islice(filter(len, read(replace(file, whole=False))), 1):
                    check_start(start)
            [table] = read(file)
    check_shape(name, limits, rows=len(table))
    if not len(table):
        raise InvalidInput(f"{name} has a header but no rows. Add the rows.")
    return table


def read_batches(
    source: str | Path | bytes, name: str, expected: Sequence[str], limits: Limits
) -> Generator[Table, None, None]:
    """A table of any length, in at least one batch of rows. Closing it stops the parser."""
    if openml.is_named_by(source):
        yield openml.fetch(str(source), limits)
        return
    with _refusing_faults(source, name):
        file = File(_content(source, limits), name, expected, limits, whole=False)
        yield from _reader_of(file)(file)


@contextmanager
def _refusing_faults(source: str | Path | bytes, name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise NotFound(f"There is no file {str(source)!r}. Check the path.") from None
    except IsADirectoryError:
        raise InvalidInput(f"{str(source)!r} is a directory. Name a file in it.") from None
    except MemoryError:
        raise InvalidInput(f"{name} does not fit in memory. Use fewer rows or columns.") from None
    except _DAMAGE as problem:
        reason = str(getattr(problem, "strerror", None) or problem).rstrip(".\n")[:200]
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


def _reader_of(file: File) -> Callable[[File], Iterator[Table]]:
    if file.starts_with(b"PAR1"):
        return parquet.batches
    if file.starts_with(b"PK\x03\x04"):
        return workbook.batches
    text = open_text(file)
    if arff.START.search(text.head, endpos=100_000):
        batches = arff.batches
    elif jsonlines.START.match(text.head):
        batches = jsonlines.batches
    else:
        batches = delimited.batches
    return lambda file: (
        replace(table, notes=text.notes) for table in batches(replace(text, file=file))
    )
