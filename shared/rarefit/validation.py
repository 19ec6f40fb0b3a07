"""Check what a caller asks for, and refuse it in one plain message."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from rarefit.errors import InvalidInput


def explain(faults: Iterable[tuple[str, str]]) -> str:
    """One message from the fields that pydantic refused and its reasons."""
    return " ".join(
        f"{field}: {reason.removeprefix('Value error, ').rstrip('.')}.".removeprefix(": ")
        for field, reason in list(faults)[:5]
    )


def invalid_input(error: ValidationError, prefix: str = "") -> InvalidInput:
    def fault(found: Mapping[str, Any]) -> tuple[str, str]:
        field = ".".join(map(str, found["loc"]))
        if prefix:  # a setting, whose value may be a secret
            return prefix + field.upper(), found["msg"]
        is_plain = found["type"] not in ("value_error", "missing", "extra_forbidden")
        return field, found["msg"] + (f", not {found['input']!r:.80}" if is_plain else "")

    return InvalidInput(explain(map(fault, error.errors())))


class Request(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def of(cls, **fields: Any) -> Self:
        """Make one, with the default for each field that is None, or raise `InvalidInput`."""
        try:
            return cls(**{name: value for name, value in fields.items() if value is not None})
        except ValidationError as error:
            raise invalid_input(error) from None
