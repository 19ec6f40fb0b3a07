"""Refusals that name the limit and its setting."""

from rarefit.errors import LimitExceeded
from rarefit.settings import Limits

_HARMLESS_BYTES = 128 * 2**20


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
        raise past_limit(f"{name} unpacks to about {size:,} bytes", "max_unpacked_bytes", limits)


def check_packing(name: str, packed: int, unpacked: int, limits: Limits) -> None:
    """Refuse a small file that would take gigabytes, even where those are within the limit."""
    ratio = unpacked // max(packed, 1)
    if unpacked > _HARMLESS_BYTES and ratio > limits.max_unpack_ratio:
        raise past_limit(f"{name} unpacks to {ratio:,} times its size", "max_unpack_ratio", limits)
