"""`rarefit report`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from rarefit_services.cli import options as shared
from rarefit_services.cli.connecting import connect
from rarefit_services.cli.terminal import say


def report(
    reference: shared.Reference,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Standard output by default.")
    ] = None,
    server: shared.Server = None,
) -> None:
    """Write a version's model card, as one HTML page."""
    from rarefit.storage.references import parse_reference

    with connect(server) as api:
        page = api.model_card(*parse_reference(reference)).encode()
    if output is None:
        sys.stdout.buffer.write(page)
    else:
        output.write_bytes(page)
        say(f"Wrote {output}.")
