import signal
import subprocess
import sys
from functools import partial

from tests.company import eventually, json_lines, tongshi, write_files
from tests.fakes.shop import Fault


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "tongshi", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "demo" in done.stdout
    assert not imported & {
        "aiohttp",
        "asyncio",
        "fastapi",
        "jinja2",
        "pydantic",
        "rjieba",
        "sqlalchemy",
        "tantivy",
        "yaml",
    }


def test_init_keeps_what_is_there_and_makes_its_own_token(tmp_path):
    write_files(tmp_path, {"a/knowledge/bus.md": "The shuttle leaves at eight.", "a/.env": "MINE=1"})
    for name in "ab":
        assert tongshi("init", name, cwd=tmp_path).returncode == 0
    mine, token = (tmp_path / "a/.env").read_text().split()
    assert (mine, token in (tmp_path / "b/.env").read_text()) == ("MINE=1", False)
    assert ".env" in (tmp_path / "a/.gitignore").read_text()
    assert tongshi("init", "a", cwd=tmp_path).returncode == 1
    assert "documents: 1" in tongshi("check", cwd=tmp_path / "a").stdout
    assert "[1] bus.md" in tongshi("ask", "when does the shuttle leave?", cwd=tmp_path / "a").stdout


def test_lines_in_lines_out_whatever_a_tool_prints(small_company):
    small_company.files["tools/noisy.py"] = "print('loading')"
    lines = '\ufeff{"text": "status"}\r\n\n{"text": "A-1"}\nnot json\n{"text": "status A-1"}\n'
    done = small_company.run("ask", "-", "--json", "--user", "wei", stdin=lines)
    first, second, bad, last = json_lines(done)
    assert (first["status"], second["status"], last["text"]) == ("needs_input", "no_answer", "A-1: paid")
    assert (bad["error"]["message"].startswith("Line 4"), done.returncode) == (True, 1)


def test_chat_holds_a_conversation(small_company, shop):
    done = small_company.run("chat", "--user", "wei", stdin="refund\nA-1\nyes\n")
    assert done.stdout.startswith("Which order?\nAction: refund")
    assert done.stdout.endswith("Done: refund.\n")
    assert len(shop.effects) == 1


def test_ctrl_c_still_tells_of_a_write(small_company, shop):
    small_company.tools["refund"]["confirm"] = False
    shop.fail("/refunds", Fault(acts=True, after=1))
    command = [sys.executable, "-m", "tongshi", "ask", "refund A-1", "-w", small_company.save()]
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs ignore it
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=hear_ctrl_c) as process:
        eventually(lambda: shop.effects)
        process.send_signal(signal.SIGINT)
        assert "Done: refund." in process.stdout.read()


def test_kb_search_has_the_users_rights_and_cannot_drive_the_terminal(small_company):
    small_company.files["knowledge/a.md"] = "# Bus\nThe shuttle\x1b[2J leaves."
    hits = json_lines(small_company.run("kb", "search", "-k", "1", "shuttle", "--json"))
    assert hits == [{"hits": [{"document": "a.md", "section": "Bus", "text": "The shuttle\x1b[2J leaves."}]}]
    assert "\x1b" not in small_company.run("kb", "search", "shuttle").stdout
    assert json_lines(small_company.run("kb", "search", "shuttle", "--json", "--user", "guest")) == [{"hits": []}]
    assert "Did you mean `wei`" in small_company.run("kb", "search", "shuttle", "--user", "wie").stderr
