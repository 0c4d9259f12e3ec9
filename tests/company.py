"""A workspace that a test edits as data, and ways to run it: in this process, as a command, or as a server."""

import asyncio
import json
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import contextmanager

import yaml

from tongshi import Assistant
from tongshi.store import audit

ORDER = {"type": "object", "required": ["order_id"], "properties": {"order_id": {"type": "string"}}}


class Company:
    def __init__(self, root, shop, model, database):
        self.root, self.shop, self._model = root, shop, model
        people = {
            "wei": {"name": "张伟", "manager": "na"},
            "na": {"name": "李娜"},
            "yang": {"name": "刘洋"},
            "fang": {"name": "王芳", "groups": ["finance"]},
            "boss": {"role": "admin"},
            "guest": {"role": "guest"},
        }
        self.users = {
            name: {"id": name, "role": "member", "token": f"token-{name}", **more} for name, more in people.items()
        }
        self.settings = {"limits": {"messages_per_minute": 100_000}} | ({"database": database} if database else {})
        self.limits, self.tools, self.flows, self.files = self.settings["limits"], {}, {}, {}
        self.read("query_order", "/orders/{{ order_id }}", allow="result.buyer == user.id or 'finance' in user.groups")
        self.write("refund", "/refunds")
        self.flow("status", "query_order", "{{ result.id }}: {{ result.status }}")
        self.flow("refund", "refund", "ticket {{ result.ticket }}")

    def read(self, name, path, **keys):
        return self._tool(name, "read", {"url": self.shop.url + path}, keys)

    def write(self, name, path, **keys):
        body = {"order": "{{ order_id }}", "by": "{{ user.id }}"}
        return self._tool(name, "write", {"method": "POST", "url": self.shop.url + path, "json": body}, keys)

    def _tool(self, name, effect, http, keys):
        tool = {"name": name, "effect": effect, "role": "member", "parameters": ORDER, "http": http, "backoff": 0.01}
        self.tools[name] = tool | keys
        return self.tools[name]

    def flow(self, name, tool, reply="{{ result }}", **keys):
        """Started by its name followed by an order id."""
        self.flows[name] = {
            "name": name,
            "patterns": [f"^{name}"],
            "slots": {"order_id": {"pattern": r"A-\d+", "ask": "Which order?"}},
            "steps": [{"id": "result", "tool": tool, "args": {"order_id": "{{ order_id }}"}}],
            "reply": reply,
        } | keys
        return self.flows[name]

    def with_model(self, **keys):
        self.settings["model"] = {"base_url": f"{self._model.url}/v1", "name": "scripted"} | keys
        return self

    def save(self):
        files = {"tongshi.yaml": self.settings | {"users": list(self.users.values())}}
        files["tools/shop.yaml"] = {"tools": list(self.tools.values())}
        files |= {f"flows/{name}.yaml": flow for name, flow in self.flows.items()}
        texts = {name: yaml.safe_dump(value, allow_unicode=True, sort_keys=False) for name, value in files.items()}
        write_files(self.root, texts | self.files)
        return self.root

    def open(self):
        return Assistant.open(self.save())

    def run(self, *arguments, stdin=None):
        return tongshi(*arguments, "-w", str(self.save()), stdin=stdin)

    def serve(self):
        return serving("serve", "-w", str(self.save()), "--port", "0")


def write_files(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes) else content.encode()
        if not (root / name).exists() or (root / name).read_bytes() != data:
            (root / name).write_bytes(data)


def tongshi(*arguments, stdin=None, cwd=None):
    command = [sys.executable, "-m", "tongshi", *arguments]
    done = subprocess.run(command, input=stdin or "", capture_output=True, encoding="utf-8", cwd=cwd, check=False)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


class Server:
    def __init__(self, process):
        self.process = process
        self.facts = json.loads(process.stdout.readline())
        self.url = self.facts["url"]

    def raw(self, path, body=None, token=None):
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, {"Authorization": f"Bearer {token}"} if token else {})
        try:
            return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60)
        except urllib.error.HTTPError as refusal:
            return refusal

    def call(self, path, body=None, user="wei", token=None):
        with self.raw(path, body, token or (user and f"token-{user}")) as response:
            return response.status, json.load(response)

    def say(self, text, user="wei", token=None, **more):
        status, reply = self.call("/v1/messages", {"text": text, **more}, user, token)
        assert status == 200, reply
        return reply

    def decide(self, card, user="wei", approve=True, token=None):
        return self.call(f"/v1/confirmations/{card['id']}", {"approve": approve}, user, token)[1]


@contextmanager
def serving(*arguments, program=(sys.executable, "-m", "tongshi"), cwd=None):
    with subprocess.Popen([*program, *arguments, "--json"], stdout=subprocess.PIPE, cwd=cwd) as process:
        try:
            yield Server(process)
        finally:
            process.terminate()


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


async def until(condition):
    return await asyncio.to_thread(eventually, condition)


async def audit_rows(assistant, event=None):
    rows = [json.loads(body) for _, body, _ in await assistant.database.read(audit.page, 0)]
    return [row for row in rows if event in {None, row["event"]}]


async def card_for(assistant, text="refund A-1", user="wei", conversation="c"):
    reply = await assistant.ask(text, user=user, conversation=conversation)
    assert reply.status == "needs_confirmation", reply
    return reply.confirmations[-1]


async def confirmed(assistant, text="refund A-1", user="wei"):
    return await assistant.confirm((await card_for(assistant, text, user)).id, user=user)
