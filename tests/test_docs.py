"""Each page's examples run in a new workspace: titled blocks are its files, and console blocks are a session."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.company import tongshi, write_files
from tongshi.workspace.settings import Limits

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r'^```(?:console|\w+ title="(.+?)")\n(.*?)^```', re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(text_of(page))], ids=lambda page: page.name)
def test_examples(page, tmp_path, shop, monkeypatch):
    monkeypatch.setenv("SHOP", shop.url)
    for name in re.findall(r"\$\{(\w+_TOKEN)\}", text_of(page)):
        monkeypatch.setenv(name, f"value-of-{name}")
    if "$ tongshi init" not in text_of(page):
        tongshi("init", cwd=tmp_path)
    for title, content in BLOCK.findall(text_of(page)):
        if title:
            write_files(tmp_path, {title: content})
            continue
        for step in re.split(r"^\$ ", content, flags=re.MULTILINE)[1:]:
            command, *expected = step.splitlines()
            program, *arguments = shlex.split(command)
            start = [sys.executable] if program == "python" else [sys.executable, "-m", program]
            done = subprocess.run([*start, *arguments], cwd=tmp_path, capture_output=True, encoding="utf-8")
            assert done.returncode == 0, done.stderr
            assert [line for line in expected if line not in done.stdout] == [], done.stdout
    checked = tongshi("check", cwd=tmp_path)
    assert checked.returncode == 0, checked.stderr


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", text_of(page)):
            file = page.parent / target if target else page
            assert file.exists(), (page.name, target)
            assert not anchor or f"# {anchor.replace('-', ' ')}\n" in text_of(file).lower().replace("-", " "), anchor


def test_the_limits_table_is_current():
    documented = dict(re.findall(r"^\| `(\w+)` \| (\d+) \|", text_of(ROOT / "docs/workspace.md"), re.MULTILINE))
    assert documented == {name: str(field.default) for name, field in Limits.model_fields.items()}
