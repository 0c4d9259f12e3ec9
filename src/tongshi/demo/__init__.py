"""`tongshi demo`: Qingzhu Tech (青竹科技), a fictional company, with its workspace and its business systems."""

import socket
from collections.abc import Callable
from datetime import datetime
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from dotenv import set_key
from filelock import FileLock, Timeout

from tongshi.assistant import Assistant
from tongshi.demo.company_data import STAFF
from tongshi.demo.systems import running_systems
from tongshi.errors import Conflict, TongshiError
from tongshi.jsontext import Json
from tongshi.server import serving
from tongshi.workspace.loader import SETTINGS_FILE, read_dotenv
from tongshi.workspace.scaffold import create_workspace, ensure_secrets

_LOOPBACK, _USUAL_PORT = "127.0.0.1", 8750
_KEY, _ADDRESS = "DEMO_SYSTEMS_KEY", "DEMO_SYSTEMS"
_PEOPLE = {person.id: person.introduction for person in STAFF} | {"visitor": "访客 Visitor, a guest"}


def prepare(root: Path) -> dict[str, str]:
    """Creates the demo's workspace unless it is there, edits and all. Returns its secrets."""
    if not (root / SETTINGS_FILE).exists():
        create_workspace(root, files(__package__) / "company")
    elif _KEY not in read_dotenv(root):
        raise Conflict(f"{root} is a workspace of your own. Give the demo a new folder with -w.")
    return ensure_secrets(root, _KEY, *map(token_name, _PEOPLE))


def token_name(user_id: str) -> str:
    return f"DEMO_{user_id.upper()}_TOKEN"


def _listen(preferred: int) -> socket.socket:
    try:
        return serving.listen(_LOOPBACK, preferred)
    except TongshiError:
        return serving.listen(_LOOPBACK, 0)


async def run_demo(root: Path, port: int | None, announce: Callable[[Json, str], None]) -> None:
    secrets = prepare(root)
    try:
        with FileLock(root / ".demo.lock", blocking=False):
            await _run(root, secrets, port, announce)
    except Timeout:
        raise Conflict(f"The demo in {root} is already running. Use that one, or name a new folder with -w.") from None


async def _run(root: Path, secrets: dict[str, str], port: int | None, announce: Callable[[Json, str], None]) -> None:
    # The systems keep their address if they can: it is part of each tool's definition, to which open cards are bound.
    last_port = urlsplit(read_dotenv(root).get(_ADDRESS, "")).port or 0
    with _listen(_USUAL_PORT) if port is None else serving.listen(_LOOPBACK, port) as front, _listen(last_port) as back:
        set_key(root / ".env", _ADDRESS, serving.address_of(back), quote_mode="never")
        async with Assistant.open(root) as assistant:
            zone = ZoneInfo(assistant.workspace.settings.timezone)
            state = assistant.workspace.data / "demo-systems.db"
            async with running_systems(state, back, secrets[_KEY], lambda: datetime.now(zone).date()):
                url = serving.address_of(front)
                links = {user: f"{url}/#token={secrets[token_name(user)]}" for user in _PEOPLE}
                facts = {"url": url, "links": links, "workspace": str(assistant.workspace.root)}
                await serving.serve(assistant, front, lambda: announce(facts, _welcome(assistant, links)))


def _welcome(assistant: Assistant, links: dict[str, str]) -> str:
    first, *others = (f"  {_PEOPLE[user]}\n    {link}" for user, link in links.items())
    model, settings = assistant.workspace.settings.model, assistant.workspace.root / SETTINGS_FILE
    about_model = (
        f"模型 Model: {model.name}"
        if model
        else "现在没有使用模型：由流程办事，回答直接引用文档。要接入模型，把下面一行加进配置文件后重新启动。\n"
        "It runs without a model: flows do the work, and answers are quoted from the documents.\n"
        f"To add a model, put this line in {settings} and start again:\n"
        '  model: {base_url: "http://localhost:11434/v1", name: "qwen3:8b"}'
    )
    return "\n\n".join(
        [
            "Tongshi (同事) demo: 青竹科技 Qingzhu Tech, a fictional company",
            f"打开这个链接，已经登录 Open this link, already signed in:\n{first}",
            "试一试 Try:\n  帮我查下上周三张伟提交的报销单状态\n  我上周买的东西坏了想退货\n"
            "  How many days of annual leave do I get?",
            "换一个人，看看权限的不同 Other people, other rights:\n" + "\n".join(others),
            about_model,
            "Ctrl-C 退出 stops it.",
        ]
    )
