"""How well a version does by its outcomes, and whether that is worse than training promised."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from rarefit.evaluation import metrics
from rarefit.monitoring.profile import Profile
from rarefit.monitoring.shares import FALSE_ALARMS, is_notably_other, share_rate, surprise
from rarefit.monitoring.tally import Tally
from rarefit.serving_bodies import Alarm, CalibrationBin, Performance, Rate
from rarefit.tables.schema import Floats

FEWEST_OUTCOMES = 100
NOTABLE_DROP = 0.1  # as a share of the held-out figure
_UNEVEN_SURPRISE = 3.0
_MOST_DRAWS, _CELLS_DRAWN = 4_000, 2_000_000


def outcome_weights(tally: Tally) -> Floats:
    """How many predictions an outcome stands for, by predicted class; NaN where it is unknowable.

    People look into alerts first. Counted plainly, such outcomes would show a recall near 100%.
    """
    predicted, known = tally.predicted, tally.confusion.sum(axis=0)
    for own_rows, own_known in zip(predicted, known, strict=True):
        other_rows = predicted.sum() - own_rows
        if own_rows and other_rows:
            own, others = own_known / own_rows, (known.sum() - own_known) / other_rows
            if surprise(own, own_rows, others, other_rows) > _UNEVEN_SURPRISE:
                weights = np.where(predicted > 0, np.nan, 1.0)
                np.divide(predicted, known, out=weights, where=known > 0)
                return weights
    return np.ones(tally.n_classes)


def measure_performance(
    profile: Profile, tally: Tally, since: str | None
) -> tuple[Performance, list[Alarm], list[str]]:
    """The figures, the alarms that they raise, and cautions about them."""
    weights, held_out = outcome_weights(tally), np.array(profile.confusion)
    cautions = _cautions(tally, weights)
    is_whole = not np.isnan(weights).any()
    weights = np.nan_to_num(weights)
    live_draws, held_out_draws = _draws(tally.confusion, 0) * weights, _draws(held_out, 1)
    alarms = []

    def rate(
        name: Literal["precision", "recall", "prevalence"],
        metric: Callable[[Floats], Floats],
        is_known: bool,
    ) -> Rate:
        expected = float(metric(held_out))
        if not is_known:
            return Rate(value=None, low=None, high=None, expected=expected)
        value, drawn = float(metric(tally.confusion * weights)), metric(live_draws)
        gaps = drawn - metric(held_out_draws)
        is_sure = min(np.mean(gaps >= 0), np.mean(gaps <= 0)) < FALSE_ALARMS
        if name == "prevalence":
            is_notable = is_notably_other(value, expected)
        else:
            is_notable = value < (1 - NOTABLE_DROP) * expected
        if is_sure and is_notable and tally.outcomes >= FEWEST_OUTCOMES:
            message = f"The {name} is {value:.2%}, against {expected:.2%} on held-out rows."
            alarms.append(Alarm(kind=name, column=None, message=message))
        low, high = np.quantile(drawn, [0.05, 0.95]).tolist()
        return Rate(value=value, low=min(low, value), high=max(high, value), expected=expected)

    has_alerts, has_positives = tally.confusion[:, -1].any(), tally.confusion[-1].any()
    performance = Performance(
        since=since,
        outcomes=tally.outcomes,
        positives=round(tally.confusion[-1].sum()),
        precision=rate("precision", positive_precision, bool(has_alerts)),
        recall=rate("recall", positive_recall, is_whole and bool(has_positives)),
        prevalence=rate("prevalence", _prevalence, is_whole and tally.outcomes > 0),
        brier=float(tally.sums[1] / tally.outcomes) if tally.outcomes and not cautions else None,
        calibration=[
            CalibrationBin(
                probability=(mean := min(max(total / rows, 0.0), 1.0)),
                outcomes=round(rows),
                observed=share_rate(positives, rows, mean),
            )
            for rows, total, positives in tally.calibration.T.tolist()
            if rows
        ],
    )
    return performance, alarms, cautions


def positive_precision(confusion: Floats) -> Floats:
    return metrics.precision(_against_the_rest(confusion))


def positive_recall(confusion: Floats) -> Floats:
    return metrics.recall(_against_the_rest(confusion))


def _prevalence(confusion: Floats) -> Floats:
    share: Floats = confusion[..., -1, :].sum(axis=-1) / confusion.sum(axis=(-2, -1))
    return share


def _against_the_rest(confusion: Floats) -> Floats:
    """An average over many classes would hide a failure on the rare one."""
    starts = [0, confusion.shape[-1] - 1]
    return np.add.reduceat(np.add.reduceat(confusion, starts, axis=-1), starts, axis=-2)


def _draws(confusion: Floats, seed: int) -> Floats:
    """Confusion matrices that could lie behind this one: its posterior under Jeffreys' prior."""
    draws = min(_MOST_DRAWS, _CELLS_DRAWN // confusion.size)
    shape = (draws, *confusion.shape)
    return np.random.default_rng(seed).standard_gamma(confusion + 1 / len(confusion), shape)


def _cautions(tally: Tally, weights: Floats) -> list[str]:
    if np.isnan(weights).any():
        return [
            "No outcome has come for one of the predicted classes, so recall and prevalence are "
            "unknown. Send outcomes for a random sample of those predictions too."
        ]
    if (weights != 1).any():
        return [
            "Outcomes come more often for some predicted classes than for others. Recall and "
            "prevalence are weighted to make up for it."
        ]
    if tally.outcomes >= FEWEST_OUTCOMES and not tally.confusion[:-1].any():
        return ["Every outcome is positive, which flatters precision. Send the others too."]
    return []
