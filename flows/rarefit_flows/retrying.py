"""Which failures of a task are worth another try."""

from typing import Any

from prefect.client.schemas.objects import State

from rarefit.errors import RarefitError, Unavailable


def _may_pass(_task: object, _run: object, state: State[Any]) -> bool:
    error = state.result(raise_on_failure=False)
    return isinstance(error, Unavailable) or not isinstance(error, RarefitError)


# Long enough for a database to restart. Prefect keeps no results: they may describe users' rows.
PATIENT: dict[str, Any] = {
    "retries": 3,
    "retry_delay_seconds": [2, 15, 60],
    "retry_condition_fn": _may_pass,
    "persist_result": False,
}
