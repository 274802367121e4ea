"""The manual's examples run, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from rarelearn.cli.main import run

ROOT = Path(__file__).parents[1]
PAGES = {
    str(page.relative_to(ROOT)): page for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
}
TEXTS = {name: page.read_text(encoding="utf-8") for name, page in sorted(PAGES.items())}


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", TEXTS[name], re.MULTILINE | re.DOTALL)


@pytest.fixture
def demo_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    subprocess.run([sys.executable, ROOT / "examples" / "make_synthetic.py", "demo"], check=True)


@pytest.mark.parametrize("name", [name for name in TEXTS if blocks(name, "python")])
@pytest.mark.usefixtures("demo_folder")
def test_python_examples(name):
    command = [sys.executable, "-c", "\n".join(blocks(name, "python"))]
    ran = subprocess.run(
        command, env=os.environ | {"MPLBACKEND": "Agg"}, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr


@pytest.mark.parametrize("name", [name for name in TEXTS if blocks(name, "console")])
@pytest.mark.usefixtures("demo_folder")
def test_command_examples(name):
    for line in "".join(blocks(name, "console")).splitlines():
        assert run(shlex.split(line)[1:]) == 0, line


@pytest.mark.parametrize("name", TEXTS)
def test_links(name):
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", TEXTS[name]):
        target = PAGES[name].parent / link if link else PAGES[name]
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], anchor
