"""Score a file of any size with a registered version."""

from prefect import flow, task

from rarefit.errors import InvalidInput
from rarefit.serving_bodies import ScoredFile
from rarefit.storage.references import parse_reference
from rarefit.storage.system import System
from rarefit.tables.writing import replacing
from rarefit.usecases.file_scoring import score_file
from rarefit_flows.files import delivered, fetched, is_same_file
from rarefit_flows.retrying import PATIENT


@flow(name="score-batch")
def score_batch(
    model: str, source: str, output: str, keep: list[str] | None = None, reasons: int = 0
) -> ScoredFile:
    """Write what `rarefit predict` prints. The output is replaced whole, or not at all.

    Args:
        model: NAME, NAME@ALIAS or NAME@VERSION.
        source: The table, as a path or a URL.
        output: The CSV file to write, as a path or a URL.
        keep: Columns to copy into the output, such as an identifier.
        reasons: How many reasons to give for each row.
    """
    if is_same_file(output, source):
        raise InvalidInput(f"The output would replace the table, {source}. Name another file.")
    return score(model, source, output, keep or [], reasons)


@task(**PATIENT)
def score(model: str, source: str, output: str, keep: list[str], reasons: int) -> ScoredFile:
    name, which = parse_reference(model)
    with (
        System() as system,
        fetched(source) as table,
        delivered(output) as path,
        replacing(path) as file,
    ):
        return score_file(system, name, which, table, file, keep=keep, reasons=reasons)
