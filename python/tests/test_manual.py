"""The manual's Python runs. Each page's blocks share their names, and follow its `cd` commands."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from distributed import Client

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/**/*.md"))]


def blocks(page: Path) -> list[tuple[str, str]]:
    """Each fenced block's opening words and its text."""
    return re.findall(r"^```([^\n]*)\n(.*?)^```$", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [page for page in PAGES if "python" in dict(blocks(page))], ids=lambda page: page.name)
def test_a_page_runs(page: Path, client: Client, monkeypatch: pytest.MonkeyPatch) -> None:
    # `Client()` would start a worker for each processor, and a dashboard that is open to the network.
    monkeypatch.setattr("distributed.Client", lambda: client)
    names: dict[str, object] = {}
    for language, text in blocks(page):
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
        elif language == "sh":
            for folder in re.findall(r"^cd (\S+)$", text, re.MULTILINE):
                monkeypatch.chdir(folder)


def test_the_top_words_are_those_shown() -> None:
    page = dict(blocks(ROOT / "examples/lda/README.md"))
    printed = subprocess.run(["sh", "-ec", page["sh"]], capture_output=True, text=True, check=True).stdout
    # Another processor may number the topics differently, and swap words that are about as probable.
    found, shown = ([set(line.split()[2:]) for line in text.splitlines()] for text in (printed, page["text"]))
    assert len(found) == len(shown)
    assert all(any(len(words & others) >= 4 for others in found) for words in shown)
