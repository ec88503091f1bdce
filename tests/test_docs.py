"""The examples in the README and the docs run, and their links lead somewhere."""

import importlib.util
import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from streamsim.cli import main

ROOT = Path(__file__).parent.parent
RUN = [
    "README.md",
    *(f"docs/{name}.md" for name in ("tutorial", "api", "simulator", "adapters", "grid")),
]
HAS_CAPYMOA = shutil.which("java") and importlib.util.find_spec("capymoa")


@pytest.mark.parametrize("page", RUN)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```(python|sh)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert blocks
    names = {}
    for language, code in blocks:
        if language == "python" and (HAS_CAPYMOA or "capymoa" not in code):
            exec(code, names)
        for line in re.findall(r"^streamsim (.*)", code, re.MULTILINE):
            command, _, output = line.partition(" > ")
            result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
            assert result.exit_code == 0, result.output
            Path(output or "printed").write_text(result.stdout, "utf-8")


def test_links():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
