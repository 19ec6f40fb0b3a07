"""One home for these tests, with the model `orders` trained on the clean table."""

import pytest

from rarefit.settings import Settings
from rarefit.storage.system import System
from rarefit_services.web.application import close_app, create_app
from tests.inputs.interfaces import CommandLine, Console, Http, Python
from tests.servers import ADMIN_KEY
from tests.tables.files_made import orders


@pytest.fixture(scope="module")
def clean_csv(tmp_path_factory):
    path = tmp_path_factory.mktemp("clean") / "orders.csv"
    orders().to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def system(tmp_path_factory, clean_csv):
    with System(Settings(home=tmp_path_factory.mktemp("inputs") / "home")) as opened:
        opened.keys.adopt("admin_key", ADMIN_KEY, "admin", "admin")
        Python(opened).train(clean_csv, "y", "orders")
        yield opened


@pytest.fixture(scope="module")
def app(system):
    made = create_app(system)
    yield made
    close_app(made)


@pytest.fixture
def home(system, monkeypatch):
    monkeypatch.setenv("RAREFIT_HOME", str(system.home))
    return system.home


@pytest.fixture
def python(system, home):
    return Python(system)


@pytest.fixture(params=["python", "command line", "http", "console"])
def interface(request, python, cli, app, system):
    return {
        "python": lambda: python,
        "command line": lambda: CommandLine(cli),
        "http": lambda: Http(app, system),
        "console": lambda: Console(app, system),
    }[request.param]()
