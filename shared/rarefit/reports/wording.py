"""Numbers, times and metrics as people read them."""

from datetime import datetime

NOTHING = "\N{EN DASH}"
# Each metric's name and what it tells, in the order in which they are shown.
METRICS = {
    "recall": ("Recall", "The share of real cases that it catches"),
    "precision": ("Precision", "The share of its alerts that are right"),
    "alert_rate": ("Alert rate", "The share of all rows that it flags"),
    "cost": ("Cost per row", "By the costs that it was given"),
    "average_precision": ("Average precision", "Precision over every threshold; 1 is perfect"),
    "roc_auc": ("ROC AUC", "How well it ranks; 0.5 is chance"),
    "composite": ("Composite", "The mean of ROC AUC and the next four"),
    "f1": ("F1", "Precision and recall together"),
    "balanced_accuracy": ("Balanced accuracy", "Accuracy, with each class counting equally"),
    "g_mean": ("G-mean", "Recall and specificity together"),
    "kappa": ("Kappa", "Agreement beyond chance"),
    "mcc": ("MCC", "The correlation of predictions with labels"),
    "brier": ("Brier score", "The error of its probabilities; lower is better"),
}
_SHARES = frozenset({"recall", "precision", "alert_rate"})


def score(value: float | None) -> str:
    return NOTHING if value is None else f"{value:,.3f}"


def count(value: float | None) -> str:
    """Weights and costs can make it a fraction, and a small one is not called 0."""
    if value is None:
        return NOTHING
    return f"{value:.2g}" if abs(value) < 10 else f"{value:,.0f}"


def brief_count(value: float) -> str:
    """Short enough for an axis."""
    size, suffix = (1e6, "M") if value >= 1e6 else (1e3, "k") if value >= 1e3 else (1, "")
    return f"{value / size:g}{suffix}"


def percent(share: float | None) -> str:
    """A small share keeps its digits, and one just short of the whole is not called 100%."""
    if share is None:
        return NOTHING
    if 0 < abs(share) < 0.01:
        return f"{100 * share:.2g}%" if abs(share) >= 1e-6 else "<0.0001%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{100 * share:.1f}".removesuffix(".0") + "%"


def metric(value: float | None, name: str) -> str:
    return percent(value) if name in _SHARES else score(value)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return NOTHING
    if seconds < 10:
        return f"{seconds:.2g} s" if seconds >= 0.01 else "<0.01 s"
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"


def moment(iso_time: str) -> str:
    at = datetime.fromisoformat(iso_time)
    return f"{at.day} {at:%b %Y, %H:%M} UTC"
