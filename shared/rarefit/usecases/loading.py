"""Open a registered version."""

from typing import TYPE_CHECKING

from rarefit.storage.references import parse_reference
from rarefit.storage.registry import StoredVersion
from rarefit.storage.system import System

if TYPE_CHECKING:
    from rarefit.scoring.model import Model


def load(reference: str) -> "Model":
    """Load a model from the registry that the `RAREFIT_*` settings point at.

    Parameters
    ----------
    reference : str
        `"churn"` for the version in production, or `"churn@challenger"`, or `"churn@3"`.

    Returns
    -------
    Model
        The scorer that also answers the command line and HTTP, with `predict`, `predict_proba`,
        `explain`, `classes_` and `threshold_`.
    """
    with System() as system:
        return load_version(system, system.registry.resolve(*parse_reference(reference)))


def load_version(system: System, version: StoredVersion) -> "Model":
    from rarefit.scoring.archive import from_bytes

    return from_bytes(system.blobs.read(version.blob))
