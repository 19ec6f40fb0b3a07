"""Excel workbooks: the first visible sheet that has the expected columns."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from rarefit.errors import InvalidInput
from rarefit.tables.formats.file import File
from rarefit.tables.formats.header import ROWS_TO_SEARCH, Header, find_header
from rarefit.tables.limits import check_packing, check_shape, check_unpacked
from rarefit.tables.names import header_names
from rarefit.tables.spellings import text_of
from rarefit.tables.table import Cells, Table, object_cells

_FILLED_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Za-z]{1,9})(\d{1,12})["'][^<>/]*>""")
_HARMLESS_AREA = 5_000_000


def batches(file: File) -> Iterator[Table]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    _check_size(file)
    best: tuple[Header, Any] | None = None
    try:
        with file.open() as stream, CalamineWorkbook.from_filelike(stream) as book:
            for about in book.sheets_metadata:
                if (about.typ, about.visible) != (
                    SheetTypeEnum.WorkSheet,
                    SheetVisibleEnum.Visible,
                ):
                    continue
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
                head = [list(map(text_of, row)) for row in sheet.to_python(nrows=ROWS_TO_SEARCH)]
                header = find_header(head, file.expected)
                if header.width and (best is None or header.matches > best[0].matches):
                    best = header, sheet
                if best and best[0].matches >= len(file.expected):
                    break
    except CalamineError as problem:
        raise _not_a_workbook(file, str(problem)[:200]) from None
    if best is None:
        raise InvalidInput(f"{file.name} is empty. Give a sheet with a header and rows.")
    header, sheet = best
    rows = sheet.to_python(preserve_errors=True, empty_as_none=True)
    names, *body = islice(rows, header.position, None)
    body = [row for row in body if row.count(None) < len(row)]
    columns = zip(*body, strict=True) if body else [()] * len(names)
    yield Table(list(map(_cells, header_names([_value(name) for name in names]), columns)))


def _cells(name: str, column: tuple[Any, ...]) -> Cells:
    cells = object_cells(name, [_value(cell) for cell in column])
    # A sheet has no column types: text may be numbers that were typed or pasted as text.
    return replace(cells, declared="nothing") if cells.declared == "text" else cells


def _value(cell: Any) -> Any:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
    return getattr(cell, "value", cell)  # an error, such as #DIV/0!, as its text


def _not_a_workbook(file: File, reason: str) -> InvalidInput:
    return InvalidInput(
        f"{file.name} is a zip file but no readable xlsx workbook ({reason}). "
        "Unzip it, or save the sheet again as xlsx or CSV."
    )


def _check_size(file: File) -> None:
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                raise _not_a_workbook(file, "it has no sheets")
            unpacked = sum(member.file_size for member in archive.infolist())
            check_unpacked(file.name, unpacked, file.limits)
            check_packing(file.name, file.size, unpacked, file.limits)
            for member in archive.infolist():
                # Reading a member also proves its stated size: a wrong one fails the checksum.
                with archive.open(member) as content:
                    _check_area(file, iter(lambda: content.read(2**20), b""))
    except (RuntimeError, ValueError) as problem:  # encrypted, or packed by an unknown method
        if isinstance(problem, InvalidInput):
            raise
        raise _not_a_workbook(file, str(problem)[:200]) from None


def _check_area(file: File, blocks: Iterator[bytes]) -> None:
    """A sheet is held as a full rectangle, so one cell in the far corner would take all memory."""
    filled = height = 0
    letters: set[bytes] = set()
    tail = b""
    for block in blocks:
        if found := _FILLED_CELL.findall(tail + block):
            columns, rows = zip(*found, strict=True)
            filled += len(found)
            letters.update(columns)
            height = max(height, *map(int, set(rows)))
        tail = block[-256:]
    last = max(letters, key=lambda column: (len(column), column.upper()), default=b"").upper()
    width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(last)))
    check_shape(file.name, file.limits, columns=width)
    if height * width > max(_HARMLESS_AREA, 50 * filled):
        raise InvalidInput(
            f"{file.name} has a sheet that reaches to {last.decode()}{height} and is almost empty. "
            "Delete the stray cells outside the table, or save it as CSV."
        )
