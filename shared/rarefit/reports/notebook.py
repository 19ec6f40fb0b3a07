"""How recommendations and models show in a notebook."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rarefit.reports.card import Card
from rarefit.reports.rendering import stylesheet, templates

if TYPE_CHECKING:
    from rarefit.scoring.model import Model


def recommendation_html(recommendation: Mapping[str, Any]) -> str:
    return _cell(recommendation=recommendation)


def model_html(model: "Model") -> str:
    return _cell(card=Card.of(model))


def _cell(**shown: Any) -> str:
    return templates().get_template("notebook.html").render(stylesheet=stylesheet(), **shown)
