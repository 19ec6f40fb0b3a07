"""Whether a new version may take production unasked."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from rarefit.bodies import Json
from rarefit.errors import UnreadableArtifact
from rarefit.storage.references import PRODUCTION
from rarefit.storage.system import System
from rarefit.tables.spellings import listed
from rarefit.usecases.loading import load_version

if TYPE_CHECKING:
    from rarefit.scoring.model import Model


@dataclass(frozen=True)
class Verdict:
    """Kept with the version, and shown as its `gate`."""

    against: int
    passed: bool
    reason: str
    figures: Json = field(default_factory=dict)


def judge(
    system: System, name: str, challenger: "Model", *, test_dataset_id: str | None = None
) -> Verdict | None:
    """None when nothing is in production yet."""
    number = system.registry.aliases(name).get(PRODUCTION)
    if number is None:
        return None
    try:
        current = load_version(system, system.registry.resolve(name, number))
    except UnreadableArtifact as error:
        return Verdict(number, False, f"Version {number} cannot be compared with. {error}")
    if breakage := breaks_callers(current, challenger):
        return Verdict(number, False, breakage)
    return Verdict(number, False, "It was not compared on rows that neither version trained on.")


def breaks_callers(current: "Model", challenger: "Model") -> str | None:
    """Why requests that work today would fail or change meaning, if they would."""
    kinds = {column.name: column.kind for column in current.schema.columns}
    columns = challenger.schema.columns
    if new := [column.name for column in columns if column.name not in kinds]:
        return f"It needs columns that today's callers may not send: {listed(new)}."
    if retyped := [column.name for column in columns if column.kind != kinds[column.name]]:
        return f"It reads these columns as another kind of value: {listed(retyped)}."
    if set(challenger.classes) != set(current.classes):
        return f"It answers with other labels: {listed(challenger.classes)}."
    if challenger.classes[-1] != current.classes[-1]:
        return f"Its probability is that of another class, {challenger.classes[-1]!r}."
    return None
