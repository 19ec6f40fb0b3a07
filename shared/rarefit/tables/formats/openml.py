"""`openml:ID`, through scikit-learn's fetcher. Nothing is kept on disk."""

import re
import threading
import warnings
from concurrent.futures import Future, wait
from dataclasses import replace
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError

from rarefit.errors import InvalidInput, NotFound, Unavailable
from rarefit.settings import Limits
from rarefit.tables.limits import check_shape, check_unpacked
from rarefit.tables.names import header_names
from rarefit.tables.spellings import quoted
from rarefit.tables.table import Table

PREFIX = "openml:"


def is_named_by(source: object) -> bool:
    """Only a str is: a Path is a file, whatever its name."""
    return isinstance(source, str) and source.startswith(PREFIX)


def fetch(source: str, limits: Limits) -> Table:
    if not re.fullmatch(r"[1-9][0-9]{0,9}", number := source.removeprefix(PREFIX)):
        raise InvalidInput(f"{quoted(source)} names no dataset. Give its number, as in openml:310.")
    from rarefit.tables.frames import as_frame, frame_table

    try:
        with warnings.catch_warnings(record=True) as remarks:
            warnings.simplefilter("always")
            fetched = _download(int(number), limits.max_download_seconds)
    except (OSError, HTTPException) as problem:
        if isinstance(problem, HTTPError):
            problem.close()
        raise Unavailable(
            f"OpenML did not answer for {source} ({problem}). Try again later, or download the "
            "ARFF file and give its path."
        ) from None
    except (ValueError, LookupError) as problem:
        if type(problem).__name__ == "OpenMLError":  # the class is private to scikit-learn
            raise NotFound(f"OpenML has no public dataset {number}. Check the number.") from None
        raise InvalidInput(
            f"OpenML's reply for {source} cannot be used: {str(problem)[:200]!r}. Download the "
            "ARFF file and give its path."
        ) from None
    rows, columns = fetched.data.shape
    check_shape(source, limits, rows=rows, columns=columns)
    check_unpacked(source, 8 * rows * columns, limits)
    frame, _ = as_frame(fetched.data.toarray() if fetched.frame is None else fetched.data)
    said = (str(remark.message) for remark in remarks if remark.category is UserWarning)
    notes = tuple(remark for remark in said if "network error" not in remark)
    return replace(frame_table(frame, header_names(fetched.feature_names)), notes=notes)


def _download(number: int, seconds: float) -> Any:
    """The fetcher takes no timeout, so it runs in a thread that can be left behind."""
    from sklearn.datasets import fetch_openml

    reply: Future[Any] = Future()

    def run() -> None:
        try:
            # The default parser, pandas, fails on categories that look like numbers.
            reply.set_result(
                fetch_openml(data_id=number, target_column=None, cache=False, parser="liac-arff")
            )
        except Exception as problem:
            reply.set_exception(problem)

    threading.Thread(target=run, daemon=True).start()
    if not wait([reply], seconds).done:
        raise TimeoutError(f"the limit is {seconds:g} s, set by RAREFIT_MAX_DOWNLOAD_SECONDS")
    return reply.result()
