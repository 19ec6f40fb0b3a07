"""Weka's ARFF, dense or sparse, and KEEL's dialect of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from rarefit.errors import InvalidInput
from rarefit.tables.formats.text import Text
from rarefit.tables.limits import check_shape
from rarefit.tables.names import header_names
from rarefit.tables.spellings import counted, quoted
from rarefit.tables.table import Cells, Coded, Declared, Table

START = re.compile(r"(?:\A|[\r\n])[ \t]*+@attribute[ \t]", re.I)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s++({_QUOTED}|[^\s{{]++)\s*+(.*)", re.I)
_CELL = re.compile(rf"\s*+(?:({_QUOTED})\s*+(?=[,%]|$)|([^,]*+))(,?)")
_SPARSE_CELL = re.compile(rf"\s*+([0-9]{{1,9}})\s++({_QUOTED}|[^,]*+)\s*+(?:,|$)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_TYPES: dict[str, Declared] = {
    "numeric": "number",
    "real": "number",
    "integer": "number",
    "string": "text",
    "date": "text",  # found to be dates by its cells, like any typed text
}
_MISSING = frozenset({"?", "<null>"})

_Lines = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class _Attribute:
    name: str
    declared: Declared
    omitted: str  # what a sparse row means by leaving it out


def batches(text: Text) -> Iterator[Table]:
    file = text.file
    numbered = enumerate(map(str.strip, text.lines()), start=1)
    lines = ((number, line) for number, line in numbered if line and line[0] != "%")
    attributes = _attributes(text, lines)
    names = header_names([attribute.name for attribute in attributes])
    start = 1
    while (batch := list(islice(lines, file.batch_rows(len(names))))) or start == 1:
        file.check_matrix(len(batch), len(names))
        rows = [_row(text, number, line, attributes) for number, line in batch]
        numbers = range(start, start + len(rows))
        columns = zip(*rows, strict=True) if rows else [()] * len(names)
        yield Table(
            [
                Cells(name, _coded(cells), attribute.declared, numbers)
                for name, attribute, cells in zip(names, attributes, columns, strict=True)
            ]
        )
        start += max(len(rows), 1)


def _coded(cells: tuple[str, ...]) -> Coded:
    coded = Coded.of(cells)
    return Coded([None if cell in _MISSING else cell for cell in coded.cells], coded.codes)


def _attributes(text: Text, lines: _Lines) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in lines:
        keyword = line.lower()
        if keyword.startswith("@data") and attributes:
            return attributes
        if declaration := _ATTRIBUTE.fullmatch(line):
            name, kind = _unquoted(declaration[1]), declaration[2]
            if kind.startswith("{"):
                attributes.append(_Attribute(name, "category", _cells(kind[1:].rstrip("}"))[0]))
            elif declared := _TYPES.get(re.split(r"[\s\[%]", kind.lower())[0]):
                attributes.append(_Attribute(name, declared, "0" if declared == "number" else "?"))
            else:
                fix = "Use numeric, string, date or {a, b}, and quote a name that has spaces"
                raise _bad_line(text, number, line, f"has an unknown type. {fix}")
            check_shape(text.file.name, text.file.limits, columns=len(attributes))
        # Published files have prose above the declarations, and # comments among them.
        elif attributes and not keyword.startswith(("@input", "@output", "#")):
            raise _bad_line(
                text, number, line, "should be an @attribute line, or @data after those"
            )
    raise InvalidInput(f"{text.file.name} has no @data line. Add one above the rows.")


def _row(text: Text, number: int, line: str, attributes: list[_Attribute]) -> list[str]:
    if line.startswith("{"):
        if (cells := _sparse_cells(line, attributes)) is None:
            raise _bad_line(text, number, line, "is not a sparse row such as {0 1.5, 3 yes}")
        return cells
    cells = _cells(line)
    if len(cells) == len(attributes) + 1 and not cells[-1]:
        cells.pop()
    if len(cells) != len(attributes):
        problem = f"has {counted(len(cells), 'value')} for {counted(len(attributes), 'attribute')}"
        raise _bad_line(text, number, line, f"{problem}. Write ? for a missing one")
    return cells


def _cells(line: str) -> list[str]:
    if not any(mark in line for mark in "'\"%"):
        return [cell.strip() for cell in line.split(",")]
    cells = []
    for cell in _CELL.finditer(line):
        bare, comment, _ = (cell[2] or "").partition(" %")
        cells.append(_unquoted(cell[1]) if cell[1] else bare.strip())
        if comment or not cell[3]:
            break
    return cells


def _sparse_cells(line: str, attributes: list[_Attribute]) -> list[str] | None:
    if not line.endswith("}"):
        return None
    cells = [attribute.omitted for attribute in attributes]
    inside, position = line[1:-1].strip(), 0
    while position < len(inside):
        cell = _SPARSE_CELL.match(inside, position)
        if cell is None or int(cell[1]) >= len(cells):
            return None
        cells[int(cell[1])], position = _unquoted(cell[2].strip()), cell.end()
    return cells


def _unquoted(cell: str) -> str:
    if len(cell) < 2 or cell[0] not in "'\"" or cell[-1] != cell[0]:
        return cell
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])


def _bad_line(text: Text, number: int, line: str, problem: str) -> InvalidInput:
    return InvalidInput(f"{text.file.name}, line {number}: {quoted(line)} {problem}.")
