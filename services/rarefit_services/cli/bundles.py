"""Options that several commands take together, stated once as the fields of a dataclass."""

from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any

Command = Callable[..., None]


def unbundled(command: Command) -> Command:
    """Give Typer a dataclass parameter as its fields, and give the command the dataclass."""
    declared = signature(command).parameters
    bundles = {
        name: (kind, signature(kind).parameters)
        for name, parameter in declared.items()
        if isinstance(kind := parameter.annotation, type) and is_dataclass(kind)
    }

    @wraps(command)
    def run(**given: Any) -> None:
        for name, (kind, fields) in bundles.items():
            given[name] = kind(**{field: given.pop(field) for field in fields})
        command(**given)

    vars(run)["__signature__"] = Signature(
        [
            each.replace(kind=Parameter.KEYWORD_ONLY)
            for name, parameter in declared.items()
            for each in (bundles[name][1].values() if name in bundles else [parameter])
        ]
    )
    return run
