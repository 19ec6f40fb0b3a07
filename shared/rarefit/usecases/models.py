"""Look at registered models, move their aliases, decide anew and delete."""

from dataclasses import replace

from rarefit.bodies import (
    AliasMove,
    AuditEntry,
    Deleted,
    ModelBody,
    ModelSummary,
    Page,
    VersionBody,
)
from rarefit.storage.audit import model_subject
from rarefit.storage.references import PRODUCTION
from rarefit.storage.system import System
from rarefit.usecases.loading import load_version
from rarefit.usecases.registering import prepare_version
from rarefit.usecases.requests import DecisionRequest


def list_models(system: System, limit: int = 50, offset: int = 0) -> Page[ModelSummary]:
    return system.listings.models(limit, offset)


def get_model(system: System, name: str) -> ModelBody:
    return system.listings.model(name)


def get_version(system: System, name: str, version: int | str = PRODUCTION) -> VersionBody:
    """The version with this number or alias."""
    return system.listings.version(name, version)


def set_alias(system: System, name: str, alias: str, version: int) -> AliasMove:
    return system.registry.set_alias(name, alias, version)


def remove_alias(system: System, name: str, alias: str) -> AliasMove:
    return system.registry.remove_alias(name, alias)


def roll_back(system: System, name: str, alias: str = PRODUCTION) -> AliasMove:
    return system.registry.roll_back(name, alias)


def decide(system: System, name: str, version: int | str, request: DecisionRequest) -> VersionBody:
    """A new version that scores as this one does, and decides by another objective."""
    from rarefit.training.deciding import redecide

    stored = system.registry.resolve(name, version)
    model = redecide(load_version(system, stored), request.objective)
    lineage = model.report["lineage"] | {"decided_from": stored.number}
    model = replace(model, report=model.report | {"lineage": lineage})
    return prepare_version(system, name, model, alias=request.alias)()


def audit_log(system: System, name: str, limit: int = 50, offset: int = 0) -> Page[AuditEntry]:
    """Newest first. It outlives the model."""
    page = system.audit.page(model_subject(name), limit, offset)
    if not page["total"]:
        system.registry.numbers(name)
    return page


def delete_version(system: System, name: str, version: int) -> Deleted:
    system.registry.delete_version(name, version)
    return Deleted(deleted=f"{name}@{version}")


def delete_model(system: System, name: str) -> Deleted:
    system.registry.delete_model(name)
    return Deleted(deleted=name)
