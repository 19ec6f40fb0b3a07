import pytest

from rarefit.tables.dataset import Roles
from rarefit.tables.loading import load_dataset


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file whose name says nothing of its format."""

    def save(content):
        path = tmp_path / "blob"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def load(save):
    return lambda content, target="y", **roles: load_dataset(save(content), Roles(target, **roles))
