"""Answer predictions."""

from apiflask import APIBlueprint, APIFlask
from flask import current_app, request

from rarefit.bodies import Json
from rarefit.errors import InvalidInput
from rarefit.storage.references import PRODUCTION, parse_version
from rarefit.storage.system import System
from rarefit.tables.binding import bind_file, bind_rows
from rarefit.tables.limits import past_limit
from rarefit.usecases import predicting
from rarefit_services.web.incoming import parse_json, read_body
from rarefit_services.web.operations import operation, system
from rarefit_services.web.service import Service

routes = APIBlueprint("serving", __name__, url_prefix="/v1/models", tag="Predictions")


@routes.post("/<name>/predict")
@operation("predict", takes=("application/json", "text/csv"))
def predict(name: str) -> Json:
    """Score rows with the version in production, or with `?alias=` or `?version=`."""
    limits = system().settings
    which = parse_version(request.args.get("version") or request.args.get("alias") or PRODUCTION)
    version, model = current_app.extensions["models"].find(name, which)
    body = read_body(request.environ, limits)
    if request.mimetype == "text/csv":
        return predicting.predict(version, model, bind_file(model.schema, body))
    asked = parse_json(body, limits)
    rows = asked.get("rows") if isinstance(asked, dict) else None
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise InvalidInput('Send {"rows": [{"column": value, ...}, ...]}, or a text/csv body.')
    if len(rows) > limits.max_request_rows:
        raise past_limit(f"The request has {len(rows):,} rows", "max_request_rows", limits)
    return predicting.predict(version, model, [bind_rows(model.schema, rows)])


def start(app: APIFlask, wired: System) -> None:
    app.extensions["models"] = predicting.LoadedModels(wired)


service = Service((routes,), preload=("rarefit.scoring.archive",), start=start)
