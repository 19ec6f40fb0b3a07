"""Register a model as the next version, and give it its aliases."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING

from rarefit.bodies import VersionBody
from rarefit.storage.references import CHALLENGER, PRODUCTION
from rarefit.storage.system import System
from rarefit.usecases.gate import Verdict, judge

if TYPE_CHECKING:
    from rarefit.scoring.model import Model

_SUMMARISED = ("objective", "threshold", "metrics")
_REPORTED = (
    *("intervals", "baseline", "test", "members", "leaderboard", "importance", "cautions"),
    *("dataset", "seconds", "lineage"),
)


def prepare_version(
    system: System,
    name: str,
    model: "Model",
    *,
    alias: str | None = None,
    test_dataset_id: str | None = None,
) -> Callable[[], VersionBody]:
    """Do the slow part, and give the step that registers the version in one transaction."""
    from rarefit.scoring.archive import to_bytes

    archive = to_bytes(model)
    verdict = judge(system, name, model, test_dataset_id=test_dataset_id)
    summary = {"positive": model.classes[-1]} | {key: model.report[key] for key in _SUMMARISED}
    report = {key: model.report[key] for key in _REPORTED}

    def register() -> VersionBody:
        with system.database.write():
            gate = asdict(verdict) if verdict else None
            number = system.registry.register(name, archive, summary, report, gate)
            production = system.registry.aliases(name).get(PRODUCTION)
            for given, reason in _aliases_due(alias, verdict, production).items():
                system.registry.set_alias(name, given, number, reason=reason)
            return system.listings.version(name, number)

    return register


def _aliases_due(
    asked: str | None, verdict: Verdict | None, production: int | None
) -> dict[str, str]:
    """The new version's aliases, each with the reason for the audit log."""
    wanted = {asked: "asked for"} if asked else {}
    if production is None:
        return wanted | {PRODUCTION: "first version"}
    if wanted:
        return wanted
    # A verdict against a version that has since been replaced says nothing about its successor.
    if verdict and verdict.passed and verdict.against == production:
        return {PRODUCTION: "passed the gate"}
    return {CHALLENGER: "later version"}
