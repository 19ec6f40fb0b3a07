"""The manual's examples run as they are written."""

import doctest
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from tests.servers import environment

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))


def run(folder, *command):
    (folder / "examples").symlink_to(ROOT / "examples")
    variables = environment(folder / "home")
    variables["PATH"] = f"{Path(sys.executable).parent}:{variables['PATH']}"
    ran = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert "Warning" not in ran.stderr
    return ran.stdout


def test_the_tutorial(tmp_path):
    run(tmp_path, "sh", "-ec", blocks("docs/tutorial.md", "sh"))
    rows = len((ROOT / "examples/thyroid.csv").read_text().splitlines())
    assert len((tmp_path / "predictions.csv").read_text().splitlines()) == rows
    assert "make_pipeline(" in (tmp_path / "pipeline.py").read_text()
    assert "<svg" in (tmp_path / "card.html").read_text()


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples(tmp_path, page):
    assert "composite" in run(tmp_path, sys.executable, "-c", blocks(page, "python"))


def test_the_demo(tmp_path):
    assert "probability" in run(tmp_path, sys.executable, "examples/demo.py")


@pytest.mark.parametrize("module", ["recommender.recommendation", "training.classifier"])
def test_the_docstrings(module):
    failed, attempted = doctest.testmod(import_module(f"rarefit.{module}"))
    assert attempted > failed == 0


def test_every_link_between_pages_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
                assert anchor in slugs, f"{page.name} links to {path}#{anchor}"
