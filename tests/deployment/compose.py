"""docker-compose.yml as Compose itself reads it, with newly made secrets."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from tests.servers import missing

ROOT = Path(__file__).parents[2]


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or missing(
        f"{name} is not installed"
    )


def make_secrets(folder):
    file = folder / ".env"
    subprocess.run(["sh", ROOT / "infra/make-secrets.sh", file], check=True, capture_output=True)
    return dict(line.split("=", 1) for line in file.read_text().splitlines())


def read_config(folder, *more_files, **variables):
    """`folder` stands for the checkout: it holds .env and settings.env."""
    files = [f"--file={ROOT / name}" for name in ("docker-compose.yml", *more_files)]
    options = [*files, f"--project-directory={folder}", "--profile=dask"]
    return subprocess.run(
        [*_compose(), *options, "config", "--format=json"],
        env={"PATH": os.environ["PATH"], "HOME": str(Path.home()), **variables},
        capture_output=True,
        text=True,
    )


def services(folder, *more_files, **variables):
    done = read_config(folder, *more_files, **variables)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


def _compose():
    if shutil.which("docker-compose"):
        return ["docker-compose"]
    plugin = ["docker", "compose"]
    if shutil.which("docker") and not subprocess.run(plugin, capture_output=True).returncode:
        return plugin
    return missing("Docker Compose is not installed")
