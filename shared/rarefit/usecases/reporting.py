"""Write a version's model card."""

from rarefit.storage.references import PRODUCTION
from rarefit.storage.system import System
from rarefit.usecases.loading import load_version


def model_card(system: System, name: str, version: int | str = PRODUCTION) -> str:
    """One self-contained HTML page."""
    from rarefit.reports.card import card_page

    stored = system.registry.resolve(name, version)
    return card_page(load_version(system, stored), system.listings.version(name, stored.number))
