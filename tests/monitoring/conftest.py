import time

import pytest

from tests.tables_made import payments
from tests.versions_made import fit


@pytest.fixture(scope="package")
def fitted():
    return fit(payments(2000, 200))


@pytest.fixture
def later(monkeypatch):
    """Move the clock on by some hours. It starts as a day does, so no hour ends by chance."""

    def move(hours):
        before = time.time
        monkeypatch.setattr(time, "time", lambda: before() + hours * 3600)

    move(24 - time.time() / 3600 % 24)
    return move
