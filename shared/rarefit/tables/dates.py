"""Dates as people write them, as seconds since 1970. A time with no zone is taken as UTC."""

import math
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

from rarefit.tables.spellings import MISSING_WORDS, plain_form

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: str(number)
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for spelling in (name, name[:3], name[:4])
}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_SERIAL = re.compile(r"\d{5}(?:[.,]\d+)?")
_WRITTEN = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/. ]) ?(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?,?"
    r"(?:\2| ) ?(\d{1,4})"
    r"(?:,?[ t](\d{1,2})(:\d\d(?::\d\d(?:\.\d{1,9})?)?) ?([ap]m)? ?(z|utc|gmt|[+-]\d\d:?\d\d)?)?",
    re.A,
)


def seconds_of(moment: date) -> float:
    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def readings(text: str) -> dict[bool, float]:
    """The moment that `text` is with the day first (True) and the month first (False)."""
    text = plain_form(text)
    if _ISO.match(text):
        with suppress(ValueError):
            return dict.fromkeys((True, False), seconds_of(datetime.fromisoformat(text)))
    if not (parts := _WRITTEN.fullmatch(text.lower())):
        return {}
    written = parts.groups()
    if (clock := _clock(*written[4:])) is None:
        return {}
    midnights = _midnights(*written[:4])
    return {day_first: (midnight + clock).total_seconds() for day_first, midnight in midnights}


# A million moments have far fewer days and times of day, so each is worked out once.
@lru_cache(maxsize=2**15)
def _midnights(first: str, separator: str, second: str, third: str) -> list[tuple[bool, timedelta]]:
    if len(first) == 4 and first.isdigit():
        orders = [(first, _MONTHS.get(second, second), third)] * 2
    elif first in _MONTHS:
        orders = [(third, _MONTHS[first], second)] * 2
    elif second in _MONTHS:
        orders = [(third, _MONTHS[second], first)] * 2
    elif separator == " " or (len(third) == 2 and separator != "/" and len(first + second) < 4):
        return []  # more likely a version, such as 1.2.10
    else:
        orders = [(third, second, first), (third, first, second)]
    found = []
    for day_first, (year, month, day) in zip((True, False), orders, strict=True):
        if len(year) == 2:
            year = ("20" if year < "69" else "19") + year  # as POSIX has it
        with suppress(ValueError):
            midnight = datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T00:00Z")
            found.append((day_first, midnight - _EPOCH))
    return found


@lru_cache(maxsize=2**17)
def _clock(
    hour: str | None, minutes: str | None, half: str | None, zone: str | None
) -> timedelta | None:
    """The time since midnight in UTC; None if no clock shows it."""
    hours = int(hour or 0) % 12 + 12 * (half == "pm") if half else int(hour or 0)
    offset = zone if zone and zone[0] in "+-" else "Z"
    try:
        return datetime.fromisoformat(f"1970-01-01T{hours:02}{minutes or ':00'}{offset}") - _EPOCH
    except ValueError:
        return None


def read_date(text: str, day_first: bool | None) -> float:
    """Read trimmed text. `day_first` settles `01/02/2024`, which is refused without it."""
    if text.lower() in MISSING_WORDS:
        return math.nan
    found = readings(text)
    if day_first is None and len(set(found.values())) > 1:
        day_first = shown_day_first([text])
    if day_first is not None and day_first in found:
        return found[day_first]
    if _SERIAL.fullmatch(text):
        problem = "is not a date, though it may be a spreadsheet's number for one"
    elif not found:
        problem = "is not a date"
    elif day_first is not None:
        problem = f"does not have the {'day' if day_first else 'month'} first, as other dates do"
    elif len(set(found.values())) > 1:
        problem = "could have the day or the month first, and no other date shows which"
    else:
        return next(iter(found.values()))
    raise ValueError(f"{problem}. Write dates as 2024-12-31")


def shown_day_first(texts: Iterable[str]) -> bool | None:
    """Whether the day comes first, going by the first date that can be read only one way."""
    dotted = False
    for text in texts:
        found = readings(text)
        if len(found) == 1:
            return next(iter(found))
        dotted = dotted or (len(set(found.values())) == 2 and "." in text[:3])
    return True if dotted else None  # no country writes month.day.year


def order_is_unknown(texts: Collection[str]) -> bool:
    """Whether some dates could be read both ways, and none of the others settles it."""
    two_ways = any(len(set(readings(text).values())) > 1 for text in texts)
    return two_ways and shown_day_first(texts) is None
