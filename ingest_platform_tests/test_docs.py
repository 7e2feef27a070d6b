import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_the_reference_is_current():
    generated = subprocess.check_output(
        [sys.executable, ROOT / "docs/generate_reference.py"], encoding="utf-8"
    )
    assert (ROOT / "docs/reference.md").read_text(encoding="utf-8") == generated, "run `make reference`"


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readmes_own_file_example_works(tmp_path):
    section = (ROOT / "README.md").read_text(encoding="utf-8").split("## Load a file of your own")[1]
    script = re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1].replace("source .venv/bin/activate", "")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    printed = subprocess.check_output(
        ["sh", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path}, text=True
    )
    assert "64.40" in printed
