import pytest

from rarefit.tables.dataset import Roles
from rarefit.tables.loading import load_dataset


@pytest.fixture
def load(save):
    return lambda content, target="y", **roles: load_dataset(save(content), Roles(target, **roles))
