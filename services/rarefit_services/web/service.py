"""What a service is, and which ones there are."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from apiflask import APIBlueprint, APIFlask

from rarefit.errors import InvalidInput
from rarefit.storage.system import System

# Each has a module `rarefit_services.NAME.app` with a `service` in it.
NAMES = ("metafeatures", "recommender", "models", "serving", "console")


@dataclass(frozen=True)
class Service:
    blueprints: tuple[APIBlueprint, ...]
    # Imported before the fork, so workers share them. An import must not start OpenMP.
    preload: tuple[str, ...] = ()
    # Called in each worker, after the fork. What it returns is called when the worker stops.
    start: Callable[[APIFlask, System], Callable[[], None] | None] | None = None
    # For pages behind a sign-in: the service then checks every request to its blueprints itself.
    guards_itself: bool = False


def find_service(name: str) -> Service:
    if name not in NAMES:
        raise InvalidInput(f"There is no service {name!r}. Choose from {', '.join(NAMES)}.")
    service: Service = import_module(f"rarefit_services.{name}.app").service
    return service
