"""Prepare a model's next version from a new table, as the one in production was made."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from rarefit.bodies import DatasetBody
from rarefit.storage.system import System
from rarefit.usecases.datasets import add_dataset
from rarefit.usecases.loading import load_version
from rarefit.usecases.models import get_version
from rarefit.usecases.requests import PromotionRequest


def add_table_for(system: System, name: str, source: Path) -> DatasetBody:
    """Keep a table with the model's roles and its positive class, whichever is rarest now."""
    model = load_version(system, system.registry.resolve(name))
    return add_dataset(system, source, replace(model.roles, positive=model.classes[-1]))


def promotion_like(system: System, name: str, **changes: Any) -> PromotionRequest:
    """The production version's options and objective, with those changes that are not None."""
    version = get_version(system, name)
    options = version["lineage"]["options"] | {"objective": version["objective"]}
    given = {field: value for field, value in changes.items() if value is not None}
    return PromotionRequest.of(name=name, **options | given)
