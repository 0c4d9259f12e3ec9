import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.company import tongshi, write_files
from tongshi.assistant.inspection import inspect_workspace
from tongshi.workspace.loader import load_workspace
from tongshi.workspace.problems import WorkspaceError
from tongshi.workspace.yamlfile import read_yaml

TOOL = "tools:\n  - name: pay\n    parameters: {type: object, properties: {order: {}}}\n"
HTTP = "    http: {method: POST, url: 'http://shop/pay'}\n"
FLOW = "name: f\npatterns: [x]\nreply: ok\n"
SETTINGS, TOOLS, FLOWS, CODE = "tongshi.yaml", "tools/t.yaml", "flows/f.yaml", "tools/t.py"
BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))

CASES = [
    (SETTINGS, "timezone: UTC\nmodle: {}\n", 2, "Did you mean `model`"),
    (SETTINGS, "users:\n  - id: a\n    rol: admin\n", 3, "Did you mean `role`"),
    (SETTINGS, "users:\n  - id: a\n    role: boss\n", 3, "'guest', 'member' or 'admin'"),
    (SETTINGS, "users:\n  - id: a\n  - name: b\n", 3, "Add `id:`"),
    (SETTINGS, "users:\n  - id: a\n  - id: a\n", 3, "their own id"),
    (SETTINGS, "users:\n  - {id: a, token: same}\n  - {id: b, token: same}\n", 3, "their own token"),
    (SETTINGS, "users:\n  - {id: a, token: ''}\n", 2, "long random"),
    (SETTINGS, "timezone: UTC\nusers: [{id: a\nlimits: {}\n", 2, "brackets"),
    (SETTINGS, "limits:\n\tsteps: 3\n", 2, "not tabs"),
    (SETTINGS, "timezone: UTC\ntimezone: UTC\n", 2, "Remove one"),
    (SETTINGS, "\ntimezone: Beijing\n", 2, "Asia/Shanghai"),
    (SETTINGS, "\n\ndatabase: ${NO_SUCH_VARIABLE}\n", 3, "NO_SUCH_VARIABLE="),
    (SETTINGS, "model: {base_url: 'localhost:11434', name: m}\n", 1, "http://"),
    (SETTINGS, "knowledge:\n  access:\n    - path: hr/**\n      groups:\n", 4, "Give it a value"),
    (SETTINGS, "- a list\n", 1, "keys with values"),
    (SETTINGS, "[" * 100_000, 1, "brackets"),
    (SETTINGS, "[" * 50 + "]" * 50, 1, "Simplify"),
    (SETTINGS, BOMB, 17, "Simplify"),
    (SETTINGS, "users:\n  - {id: a, token: $A_TOKEN}\n", 2, "${NAME}"),
    (SETTINGS, "users:\n  - id: a\n    groups: [finance，hr]\n", 3, "plain comma"),
    (TOOLS, TOOL + HTTP + "    allow: user.idd == 'a'\n", 5, "Did you mean `id`"),
    (TOOLS, TOOL + "    http: {url: 'http://shop/{order}'}\n", 4, "double braces"),
    (TOOLS, TOOL.replace("object,", "object, required: [ordr],") + HTTP, 3, "Did you mean `order`"),
    (TOOLS, TOOL, 2, "Add `http"),
    (TOOLS, TOOL + HTTP + "    risk: delete\n    confirm: false\n", 6, "Remove `confirm: false`"),
    (TOOLS, TOOL + HTTP + "    risk: money\n    confirm: no\n", 6, "Remove `confirm: false`"),
    (TOOLS, TOOL + HTTP + "    approver: manager\n    confirm: false\n", 6, "Remove `confirm: false`"),
    (TOOLS, TOOL + HTTP + "    allow: result.buyer == user.id\n", 5, "Add a `snapshot`"),
    (TOOLS, TOOL + HTTP + "    allow: usr.id == 'a'\n", 5, "Did you mean `user`"),
    (TOOLS, TOOL + HTTP + "    snapshot: {tool: pay}\n", 5, "effect: read"),
    (TOOLS, TOOL + "    http: {url: 'http://{{ order }}/x'}\n", 4, "only after the host"),
    (TOOLS, TOOL + "    http: {url: 'http://shop/{{ ordr }}'}\n", 4, "Did you mean `order`"),
    (TOOLS, TOOL + "    http: {url: 'http://shop/{{ order'}\n", 4, "braces"),
    (TOOLS, TOOL.replace("order: {}", "order: {type: text}") + HTTP, 3, "Correct it"),
    (FLOWS, FLOW + "steps:\n  - id: a\n    tool: pai\n", 6, "Did you mean `pay`"),
    (FLOWS, FLOW + "steps:\n  - tool: pay\n    args: {ordr: 1}\n", 6, "Did you mean `order`"),
    (FLOWS, FLOW + "steps:\n  - tool: pay\n    args: {order: {{ x }}}\n", 6, "Quote a template"),
    (FLOWS, "name: f\npatterns: [x]\nreply: '{{ mesage }}'\n", 3, "Did you mean `message`"),
    (FLOWS, "name: f\npatterns:\n  - a\n  - '(b'\nreply: ok\n", 4, "literal"),
    (FLOWS, 'name: f\npatterns: ["A-\\d+"]\nreply: ok\n', 2, "single quotes"),
    (FLOWS, "name: f\nreply: ok\n", 1, "`examples` or `patterns`"),
    (CODE, "x = 1\ndef f(:\n", 2, "Correct this line"),
    (CODE, "x = 1\nimport no_such_package\n", 2, "Install"),
    (CODE, "from tongshi import tool\n\n@tool(efect='read')\ndef f(): ...\n", 3, "Did you mean `effect`"),
    (CODE, "from tongshi import tool\n\n@tool(risk='money', confirm=False)\ndef f(): ...\n", 3, "confirm: false"),
    (CODE, "from tongshi import tool\n\n@tool\ndef pay(): ...\n", 3, "Rename"),
]


@pytest.mark.parametrize(("file", "content", "line", "fix"), CASES, ids=range(len(CASES)))
def test_a_fault_is_given_with_file_line_and_fix(tmp_path, file, content, line, fix):
    write_files(tmp_path, {SETTINGS: "", TOOLS: TOOL + HTTP} | {file: content})
    with pytest.raises(WorkspaceError) as raised:
        inspect_workspace(tmp_path)
    [problem] = raised.value.problems
    assert (problem.file, problem.line) == (file, line)
    assert fix in problem.fix


@pytest.mark.parametrize("command", [["check"], ["ask", "hi"], ["serve"], ["kb", "sync"]])
def test_every_command_reports_all_files_and_repeats_no_secret(tmp_path, command):
    write_files(tmp_path, {SETTINGS: "database: mysql://me:hunter2@db\n", FLOWS: FLOW + "step: []\n"})
    done = tongshi(*command, "-w", str(tmp_path), "--json")
    assert done.returncode == 1
    assert [(p["file"], p["line"]) for p in json.loads(done.stdout)["problems"]] == [(FLOWS, 4), (SETTINGS, 1)]
    assert "flows/f.yaml:4: unknown key `step`\n  Fix: Did you mean `steps`?" in done.stderr
    assert "hunter2" not in done.stdout + done.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_settings_read_the_same_however_they_were_saved(tmp_path, encoding, monkeypatch):
    text = "users:\r\n  - {id: 007, name: 张伟, department: 财务部,\r\n"
    text += "     groups: [no, 12], token: '${A}-${B}-${C:-c}-$${D}'}\r\n"
    write_files(tmp_path, {SETTINGS: text.encode(encoding), ".env": "A=file\r\nB=file\r\n".encode(encoding)})
    monkeypatch.setenv("B", "exported")
    user = load_workspace(tmp_path).directory.bearer("file-exported-c-${D}").user
    assert (user.id, user.name, user.groups) == ("007", "张伟", ("no", "12"))


TEXT = st.text("ab 好:#-{}[]'\"\n&*01", max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-999, 999) | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
)


@given(st.dictionaries(TEXT, VALUES), st.booleans())
def test_yaml_round_trips(tmp_path_factory, value, flow_style):
    file = tmp_path_factory.getbasetemp() / "round-trip.yaml"
    file.write_text(yaml.safe_dump(value, allow_unicode=True, default_flow_style=flow_style), encoding="utf-8")
    assert read_yaml(file.parent, file, {})[0] == value


@given(
    st.lists(st.sampled_from([*":-[]{},'\"&*!|>? \n\t\x01", "users", "id", "model", "limits", "<<", "---", "a", "1"]))
)
def test_any_settings_load_or_name_a_line(tmp_path_factory, parts):
    root, text = tmp_path_factory.getbasetemp() / "any", "".join(parts)
    write_files(root, {SETTINGS: text})
    try:
        assert load_workspace(root).settings.timezone
    except WorkspaceError as error:
        assert all(1 <= problem.line <= text.count("\n") + 2 and problem.fix for problem in error.problems)
