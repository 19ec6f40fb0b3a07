"""Refusals that name the limit and its setting."""

from rarefit.errors import LimitExceeded
from rarefit.settings import Limits


def past_limit(finding: str, setting: str, limits: Limits) -> LimitExceeded:
    return LimitExceeded(
        f"{finding}; the limit is {getattr(limits, setting):,}. "
        f"Set RAREFIT_{setting.upper()} to raise it."
    )


def check_shape(name: str, limits: Limits, *, rows: int = 0, columns: int = 0) -> None:
    if columns > limits.max_columns:
        raise past_limit(f"{name} has {columns:,} columns", "max_columns", limits)
    if rows > limits.max_rows:
        raise past_limit(f"{name} has at least {rows:,} rows", "max_rows", limits)


def check_unpacked(name: str, size: int, limits: Limits) -> None:
    if size > limits.max_unpacked_bytes:
        raise past_limit(f"{name} unpacks to at least {size:,} bytes", "max_unpacked_bytes", limits)
