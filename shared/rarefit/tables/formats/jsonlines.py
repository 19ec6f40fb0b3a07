"""JSON Lines: one object on each line. A key that a line lacks is a missing cell."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, chain, islice
from typing import Any

from pydantic_core import from_json

from rarefit.errors import InvalidInput
from rarefit.tables.formats.text import Text
from rarefit.tables.limits import check_shape, check_unpacked, past_limit
from rarefit.tables.names import header_names
from rarefit.tables.spellings import quoted
from rarefit.tables.table import Table, object_cells

START = re.compile(r'\s*+(?:\[\s*+)?\{\s*+(?:"(?:[^"\\\n]|\\.)*+"\s*+:|\})')


def batches(text: Text) -> Iterator[Table]:
    file = text.file
    lines = enumerate(text.lines(), start=1)
    records = (_record(text, number, line) for number, line in lines if line.strip())
    keys: dict[str, None] = {}
    start = 1
    while batch := list(islice(records, file.batch_rows(max(len(file.expected), 20)))):
        keys |= dict.fromkeys(chain.from_iterable(batch))
        check_shape(file.name, file.limits, columns=len(keys))
        check_unpacked(file.name, 8 * len(keys) * len(batch), file.limits)
        rows = range(start, start + len(batch))
        columns = (
            object_cells(name, [record.get(key) for record in batch])
            for name, key in zip(header_names(list(keys)), keys, strict=True)
        )
        yield Table([replace(cells, row_numbers=rows) for cells in columns])
        start = rows.stop


def _record(text: Text, number: int, line: str) -> dict[str, Any]:
    limits = text.file.limits
    might_be_deep = line.count("{") + line.count("[") > limits.max_json_depth
    if might_be_deep and (depth := _depth(line)) > limits.max_json_depth:
        finding = f"{text.file.name}, line {number} is nested {depth:,} deep"
        raise past_limit(finding, "max_json_depth", limits)
    try:
        record = from_json(line)  # unlike orjson, it takes the NaN that Python writes
    except ValueError:
        record = None
    if not isinstance(record, dict):
        raise InvalidInput(
            f"{text.file.name}, line {number}: {quoted(line.strip())} is not a JSON object. "
            "Write JSON Lines: one whole object on each line, with no array around them."
        )
    return record


def _depth(line: str) -> int:
    brackets = re.findall(r"[][{}]", re.sub(r'"(?:[^"\\]|\\.)*+"?', "", line))
    return max(accumulate(1 if bracket in "[{" else -1 for bracket in brackets), default=0)
