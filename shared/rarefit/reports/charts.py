"""What a chart is. The `chart` macro in `templates/figures.html` draws it as inline SVG.

Every position is a percentage, so a chart takes any width while its text keeps its size.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from rarefit.reports.wording import percent


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]

    @classmethod
    def up_to(cls, title: str, most: float, label: Callable[[float], str] = percent) -> Self:
        """From zero to a round number that is at least `most`, in four steps."""
        quarter = (most or 1) / 4
        unit = 10 ** math.floor(math.log10(quarter))
        step = next(m * unit for m in (1, 2, 2.5, 5, 10) if m * unit >= quarter * (1 - 1e-9))
        return cls(title, 0, 4 * step, [(n * step, label(n * step)) for n in range(5)])

    def place(self, value: float) -> float:
        if self.high == self.low:
            return 50.0
        return round(100 * (value - self.low) / (self.high - self.low), 2)


@dataclass(frozen=True)
class Line:
    """Each style has a dash of its own as well as a colour. A `y` of None leaves a gap."""

    name: str
    points: Sequence[tuple[float, float | None]]
    style: Literal["first", "second", "guide"] = "first"
    dotted: bool = False


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    x: Axis
    y: Axis
    lines: Sequence[Line]
    here: tuple[float, float] | None = None  # where the model's own decision lies
    rule: float | None = None  # the same, where only `x` tells it

    def path(self, line: Line) -> str:
        moves, pen = [], "M"
        for x, y in line.points:
            if y is not None:
                moves.append(f"{pen}{self.x.place(x):g} {100 - self.y.place(y):.4g}")
            pen = "M" if y is None else "L"
        return "".join(moves)


def paired(xs: Iterable[float], ys: Iterable[float]) -> list[tuple[float, float | None]]:
    """A line's points. NaN becomes a gap."""
    return [(float(x), None if math.isnan(y) else float(y)) for x, y in zip(xs, ys, strict=True)]
