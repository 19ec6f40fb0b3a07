"""How a served version has fared over time."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from rarefit.reports.charts import Axis, Chart, Line
from rarefit.reports.wording import brief_count

_STEP_SECONDS = {"hour": 3600, "day": 86_400}
_MOST_DOTS = 40


def timelines(monitoring: Mapping[str, Any]) -> list[Chart]:
    """Charts of a monitoring body's series; none if there is no series yet."""
    step = _STEP_SECONDS[monitoring["step"]]
    points = {
        int(datetime.fromisoformat(point["start"]).timestamp()) // step: point
        for point in monitoring["series"]
    }
    if not points:
        return []
    steps = range(min(points), max(points) + 1)
    time = _time_axis(steps, step)

    def series(key: str, idle: float | None = None) -> list[tuple[float, float | None]]:
        return [(at, points[at][key] if at in points else idle) for at in steps]

    def most(key: str) -> float:
        return max(point[key] or 0.0 for point in points.values())

    expected = monitoring["drift"]["alert_rate"]["expected"]
    charts = [
        Chart(
            "Predictions",
            f"Rows scored in each {monitoring['step']}.",
            time,
            Axis.up_to("Rows", max(most("predictions"), 40), brief_count),
            [Line("Predictions", series("predictions", 0), dotted=len(steps) <= _MOST_DOTS)],
        ),
        Chart(
            "Alert rate",
            "A lasting change means that the rows, or the world, have changed.",
            time,
            Axis.up_to("Rows flagged", max(most("alert_rate"), expected or 0)),
            [
                Line("Live", series("alert_rate"), dotted=True),
                Line("In training", [(time.low, expected), (time.high, expected)], "guide"),
            ],
        ),
    ]
    if most("outcomes"):
        lines = [
            Line("Cases caught", series("recall"), dotted=True),
            Line("Alerts that were right", series("precision"), "second", dotted=True),
        ]
        caption = "Among the predictions whose outcomes you have sent."
        charts.append(Chart("Against outcomes", caption, time, Axis.up_to("Share", 1), lines))
    return charts


def _time_axis(steps: range, step: int) -> Axis:
    def label(at: int) -> str:
        start = datetime.fromtimestamp(at * step, UTC)
        return f"{start:%a %H:%M}" if step < _STEP_SECONDS["day"] else f"{start.day} {start:%b}"

    ticks = [(at, label(at)) for at in steps[:: len(steps) // 4 + 1]]
    return Axis("Time (UTC)", steps[0] - 0.5, steps[-1] + 0.5, ticks)
