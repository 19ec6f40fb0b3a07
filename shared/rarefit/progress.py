"""How long work tells its caller where it is."""

from collections.abc import Callable

# Called with the share done (0 to 1) and what is being done. It may raise to stop the work.
Progress = Callable[[float, str], None]


def unreported(share: float, step: str) -> None:
    """The progress of a caller who is not watching."""
