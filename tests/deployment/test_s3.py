"""Blobs in a real S3 server, SeaweedFS."""

import json
import socket
import subprocess
from contextlib import suppress

import pytest

import rarefit
from rarefit.errors import Unavailable, UnreadableArtifact
from rarefit.settings import Settings
from rarefit.storage.system import System
from rarefit.usecases.backups import back_up, restore
from tests.deployment.compose import program
from tests.servers import eventually, free_ports
from tests.tables_made import payments

KEY, SECRET = "tests", "secret-of-the-tests"


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """The server's files, with the bucket `rarefit`. The AWS variables point at it."""
    import s3fs

    folder = tmp_path_factory.mktemp("seaweedfs")
    user = {"name": KEY, "credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
    (folder / "users.json").write_text(json.dumps({"identities": [user | {"actions": ["Admin"]}]}))
    parts = ("master", "volume", "filer", "s3")
    names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [program("weed"), "server", "-s3", "-s3.config=users.json", "-dir=."]
    command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.port.iceberg=0", "-master.peers=none"]
    command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=16", "-volume.max=100"]
    command += [
        "-volume.minFreeSpace=0",
        *(f"-{name}={port}" for name, port in ports.items()),
    ]

    def listens():
        assert server.poll() is None, (folder / "log").read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", ports["s3.port"])):
            return True

    def takes_a_file():
        """It listens before its volume server has joined."""
        with suppress(OSError):
            files.makedirs("rarefit", exist_ok=True)
            files.pipe("rarefit/probe", bytes(2**16))
            return True

    with (folder / "log").open("w") as log, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{ports['s3.port']}")
        patch.setenv("AWS_ACCESS_KEY_ID", KEY)
        patch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.delenv("AWS_PROFILE", raising=False)
        server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        try:
            eventually(listens)
            files = s3fs.S3FileSystem(use_listings_cache=False)
            eventually(takes_a_file)
            yield files
        finally:
            s3fs.S3FileSystem.clear_instance_cache()
            server.kill()
            server.wait()


def test_a_home_moves_to_s3_and_predicts_the_same(s3, trained, system, tmp_path, monkeypatch):
    rows = payments(rows=20, rare=5, seed=3)
    expected = rarefit.load("fraud").predict_proba(rows)
    saved = back_up(system, tmp_path / "backup.zip")
    monkeypatch.setenv("RAREFIT_HOME", str(tmp_path / "moved"))
    monkeypatch.setenv("RAREFIT_BLOB_URL", "s3://rarefit/moved")
    with System() as moved:
        restore(moved, tmp_path / "backup.zip")
        assert set(s3.ls("rarefit/moved")) > {f"rarefit/moved/{blob}" for blob in saved["blobs"]}
        assert not (tmp_path / "moved/blobs").exists()
        assert (rarefit.load("fraud").predict_proba(rows) == expected).all()

        s3.pipe(f"rarefit/moved/{'0' * 64}", b"left by an interrupted write")
        assert moved.blobs.sweep() == 1
        table = moved.datasets.find(trained.dataset_id).blob
        moved.datasets.delete(trained.dataset_id)
        assert moved.blobs.stored() == set(saved["blobs"]) - {table}

        model = moved.registry.resolve("fraud").blob
        s3.pipe(f"rarefit/moved/{model}", b"not the model")
        with pytest.raises(UnreadableArtifact, match="damaged"):
            rarefit.load("fraud")
        s3.rm_file(f"rarefit/moved/{model}")
        with pytest.raises(UnreadableArtifact, match="missing"):
            rarefit.load("fraud")


def test_a_wrong_secret_is_a_store_that_is_unavailable(s3, home, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    type(s3).clear_instance_cache()
    with (
        System(Settings(blob_url="s3://rarefit/refused")) as system,
        pytest.raises(Unavailable, match="The blob store is unavailable"),
        system.blobs.keeping(b"content"),
    ):
        pass
    assert not s3.find("rarefit/refused")
