"""`rarefit predict` and `rarefit outcomes`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from rarefit.errors import InvalidInput
from rarefit_services.cli import options as shared
from rarefit_services.cli.connecting import connect
from rarefit_services.cli.terminal import say, show, write

if TYPE_CHECKING:
    from rarefit.client import Client
    from rarefit_services.cli.local_scoring import LocalScoring

_OUTCOMES_AT_ONCE = 20_000
_COUNTS = ("accepted", "recorded", "corrected", "repeated", "waiting")


def predict(
    reference: shared.Reference,
    file: Annotated[str, Argument(metavar="FILE", help="Rows to score, in any supported format.")],
    keep: Annotated[
        list[str] | None, Option(metavar="COL", help="Copy a column to the output. Repeatable.")
    ] = None,
    reasons: Annotated[
        int,
        Option(min=0, max=20, metavar="N", help="Give the N columns that matter most to a row."),
    ] = 0,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write here, all or nothing.")
    ] = None,
    log: Annotated[
        bool, Option("--log", help="Log the predictions for monitoring, and give their ids.")
    ] = False,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """Score a file: CSV with a line for each row, in order."""
    from rarefit.storage.references import parse_reference

    name, version = parse_reference(reference)
    if as_json and keep:
        raise InvalidInput("--keep is for CSV output. With --json, predictions are in row order.")
    if output and output.is_file() and Path(file).is_file() and output.samefile(file):
        raise InvalidInput(f"--output would overwrite {file!r}, the file to score. Name another.")
    with _scorer(server) as api, _destination(output) as stream:
        if as_json:
            import orjson

            body = api.predict_file(name, version, _request_body(file), reasons=reasons)
            stream.write(orjson.dumps(body, option=orjson.OPT_INDENT_2) + b"\n")
            return
        scored = api.score_file(
            name, version, file, stream, keep=keep or (), reasons=reasons, log=log
        )
    for warning in scored["warnings"]:
        say(f"Warning: {warning}")
    if output:
        say(f"Wrote {scored['rows']:,} predictions by {name}@{scored['version']} to {output}.")


def outcomes(
    name: shared.ModelName,
    file: Annotated[str, Argument(metavar="FILE", help="Predictions' ids and their true labels.")],
    id_column: Annotated[
        str | None, Option("--id", metavar="COL", help="prediction_id by default, or else id.")
    ] = None,
    label: Annotated[str, Option("--label", metavar="COL", help="The labels.")] = "label",
    at: Annotated[
        str | None, Option("--at", metavar="COL", help="When each label became known.")
    ] = None,
    server: shared.Server = None,
    as_json: shared.AsJson = False,
) -> None:
    """Tell the true labels of logged predictions. It is safe to repeat."""
    from itertools import islice

    from rarefit.tables.outcome_files import read_outcomes

    total: dict[str, Any] = {"model": name, **dict.fromkeys(_COUNTS, 0), "unknown": []}
    told = read_outcomes(file, id_column, label, at)
    with connect(server) as api:
        api.get_rollout(name)
        while some := list(islice(told, _OUTCOMES_AT_ONCE)):
            try:
                body: Any = api.record_outcomes(name, some)
            except InvalidInput as problem:
                if not (sent := total["accepted"] + len(total["unknown"])):
                    raise
                raise InvalidInput(f"After the first {sent:,}, which stand: {problem}") from None
            for key in (*_COUNTS, "unknown"):
                total[key] += body[key]
    show(total, _outcomes, as_json)


def _outcomes(body: dict[str, Any]) -> None:
    counts = [f"{body[key]:,} {key}" for key in _COUNTS[1:] if body[key]]
    write(f"{body['model']}: {', '.join(counts) or 'nothing recorded'}.")
    if unknown := body["unknown"]:
        say(f"Warning: {len(unknown):,} ids are not in the log, such as {unknown[0][:80]!r}.")


@contextmanager
def _scorer(server: str | None) -> Iterator["Client | LocalScoring"]:
    """Locally, only the use cases that score: importing the others would slow the start."""
    if server:
        with connect(server) as api:
            yield api
    else:
        from rarefit_services.cli.local_scoring import LocalScoring

        with LocalScoring(one_command=True) as local:
            yield local


@contextmanager
def _destination(output: Path | None) -> Iterator[IO[bytes]]:
    from rarefit.tables.writing import replacing

    with nullcontext(sys.stdout.buffer) if output is None else replacing(output) as stream:
        yield stream
        stream.flush()


def _request_body(file: str) -> bytes:
    from rarefit.settings import Limits
    from rarefit.tables.limits import past_limit

    limits = Limits()
    with Path(file).expanduser().open("rb") as stream:
        content = stream.read(limits.max_request_bytes + 1)
    if len(content) > limits.max_request_bytes:
        raise past_limit("The file has too many bytes for --json", "max_request_bytes", limits)
    return content
