"""The command that runs the Prefect flows."""

import os
from importlib.util import find_spec

from rarefit.errors import InvalidInput


def flows() -> None:
    """Run the Prefect flows when they are due."""
    if find_spec("prefect") is None:
        raise InvalidInput("The flows need Prefect: install rarefit with its `flows` extra.")
    os.environ.setdefault("DO_NOT_TRACK", "1")  # Prefect reads it when imported

    from rarefit_flows.deployments import serve_deployments

    serve_deployments()
