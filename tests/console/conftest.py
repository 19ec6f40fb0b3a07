import re

import pytest

from rarefit.usecases.running import run_claim
from tests.servers import ADMIN_KEY


class Visitor:
    """A browser without scripts: it keeps cookies, follows redirects and sends the form's token."""

    def __init__(self, app):
        self.client = app.test_client()

    def get(self, path, **more):
        return self.client.get(_address(path), follow_redirects=True, **more)

    def send(self, path, fields=(), **more):
        data = {"form_token": self.token(), **dict(fields)}
        return self.client.post(_address(path), data=data, follow_redirects=True, **more)

    def token(self):
        return re.search(r'name="form_token" value="(\w+)"', self.get("sign-in").text)[1]

    def sign_in(self, key):
        return self.send("sign-in", {"key": key})

    def is_signed_in(self):
        return self.get("models").request.path == "/console/models"


def _address(path):
    return path if path.startswith("/") else f"/console/{path}"


@pytest.fixture
def visitors():
    return Visitor


@pytest.fixture
def stranger(app):
    return Visitor(app)


@pytest.fixture
def admin(app):
    visitor = Visitor(app)
    visitor.sign_in(ADMIN_KEY)
    return visitor


@pytest.fixture
def run_next_job(system):
    """Do a trainer's work."""
    return lambda: run_claim(system, system.jobs.claim_next())
