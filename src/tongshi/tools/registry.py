"""A workspace's tools, checked against each other, and the part of them that a person's model may see."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tongshi.errors import did_you_mean
from tongshi.jsontext import Json, digest, dumps
from tongshi.language.text import Language
from tongshi.outbound import Outbound
from tongshi.people import User
from tongshi.tools.arguments import compile_schema, offered_schema
from tongshi.tools.http import HttpRunner
from tongshi.tools.python import load_module, tools_package
from tongshi.tools.tool import Runner, Tool
from tongshi.workspace.loader import Workspace, collecting
from tongshi.workspace.problems import Origin, Problem, WorkspaceError
from tongshi.workspace.spec import names_read
from tongshi.workspace.tools import ToolSpec


class Registry:
    def __init__(self, workspace: Workspace, outbound: Outbound) -> None:
        self.tools: dict[str, Tool] = {}
        self._directory = workspace.directory
        self._model_is_local = bool(workspace.settings.model and workspace.settings.model.local)
        self._offers: dict[tuple[str, tuple[str, ...]], str] = {}
        # Apart from the event loop's own pool, which a few hanging tools would otherwise use up.
        self._threads = ThreadPoolExecutor(32, "tongshi-tool")

        problems: list[Problem] = []
        for spec, origin in workspace.tools:
            with collecting(problems):
                if spec.http is None:
                    fix = "Add `http: {method: GET, url: …}`."
                    raise WorkspaceError([origin.problem(f"`{spec.name}` has no `http`", fix)])
                self._add(spec, origin, HttpRunner(spec, spec.http, outbound))
        package = tools_package(workspace.root / "tools") if workspace.tool_modules else ""
        for file in workspace.tool_modules:
            with collecting(problems):
                for spec, origin, runner in load_module(file, workspace.root, package, self._threads):
                    self._add(spec, origin, runner)
        if problems := problems or [problem for tool in self.tools.values() for problem in self._problems(tool)]:
            raise WorkspaceError(problems)

    def close(self) -> None:
        self._threads.shutdown(wait=False)

    def title(self, name: str, language: Language) -> str:
        """A record may outlive its tool, and then goes by the bare name."""
        return self.tools[name].title(language) if name in self.tools else name

    def visible(self, tool: Tool, user: User, to_model: bool) -> bool:
        spec = tool.spec
        hidden = to_model and (spec.flow_only or (spec.local_only and not self._model_is_local))
        return not hidden and user.passes(spec.role, spec.groups)

    def offered(self, user: User) -> list[Tool]:
        return [tool for tool in self.tools.values() if self.visible(tool, user, to_model=True)]

    def offer(self, user: User) -> str:
        """The functions for a model's request, serialised once for each set of rights."""
        key = user.role, user.groups
        if key not in self._offers:
            functions = [
                {"name": tool.name, "description": tool.spec.description, "parameters": offered_schema(tool.spec)}
                for tool in self.offered(user)
            ]
            self._offers[key] = dumps([{"type": "function", "function": function} for function in functions])
        return self._offers[key]

    def reference_problems(self, name: str, given: Json | None, origin: Origin) -> Iterator[Problem]:
        """What is wrong with a `tool:` and its `args:`, in a flow or in another tool."""
        if name not in self.tools:
            yield origin.at("tool").problem(f"there is no tool `{name}`", did_you_mean(name, self.tools, "tools"))
            return
        spec = self.tools[name].spec
        if given is None or "properties" not in spec.parameters:
            return
        schema = offered_schema(spec)
        for key in given.keys() - schema["properties"].keys():
            fix = did_you_mean(key, schema["properties"], "arguments")
            yield origin.at("args", key).problem(f"`{name}` takes no argument `{key}`", fix)
        for key in set(schema.get("required", [])) - given.keys():
            if "default" not in schema["properties"].get(key, {}):
                yield origin.at("args").problem(f"`{name}` needs the argument `{key}`", "Add it to `args`.")

    def _add(self, spec: ToolSpec, origin: Origin, runner: Runner) -> None:
        if other := self.tools.get(spec.name):
            message = f"the tool `{spec.name}` is already defined in {other.origin.file}"
            raise WorkspaceError([origin.at("name").problem(message, "Rename or remove one.")])
        try:
            validator = compile_schema(spec)
        except ValueError as error:
            place = origin.at("parameters", *getattr(error, "instance_path", []))
            message = f"`parameters` is not a valid JSON Schema: {str(error).partition(chr(10))[0]}"
            raise WorkspaceError([place.problem(message, "Correct it; a `$ref` must be local.")]) from None
        # Only what was declared counts, so that a release that adds a key does not void the open cards.
        definition = digest([spec.model_dump(exclude_defaults=True), runner.fingerprint])
        self.tools[spec.name] = Tool(spec, origin, runner, validator, definition)

    def _problems(self, tool: Tool) -> Iterator[Problem]:
        spec, origin = tool.spec, tool.origin
        helpers: dict[str, tuple[str, Json | None]] = {"fallback": (spec.fallback, None)} if spec.fallback else {}
        helpers |= {key: (h.tool, h.args) for key, h in [("snapshot", spec.snapshot), ("check", spec.check)] if h}
        for key, (name, given) in helpers.items():
            yield from self.reference_problems(name, given, origin.at(key))
            if (helper := self.tools.get(name)) and helper.spec.writes:
                yield origin.at(key).problem(f"the {key} `{name}` is a write", "Name a tool with `effect: read`.")
            if helper and helper.spec.local_only and not spec.local_only:
                yield origin.at(key).problem(f"the {key} `{name}` is local_only", "Mark this tool `local_only` too.")
        named = spec.approver and spec.approver != "manager" and "{" not in spec.approver
        if named and not self._directory.get(str(spec.approver)):
            fix = "Write `manager`, the id of a user in tongshi.yaml, or a template."
            yield origin.at("approver").problem(f"there is no user `{spec.approver}`", fix)
        if "properties" in spec.parameters:
            yield from _name_problems(spec, origin)


def _name_problems(spec: ToolSpec, origin: Origin) -> Iterator[Problem]:
    """A misspelt name in a template would silently leave its field out of the request."""
    parameters = {*spec.parameters["properties"], *spec.bind}
    for name in set(spec.parameters.get("required", [])) - parameters:
        place = origin.at("parameters", "required")
        yield place.problem(f"`{name}` is required but not in `properties`", did_you_mean(name, parameters))
    for key in ("aliases", "labels"):
        for name in getattr(spec, key).keys() - parameters:
            yield origin.at(key, name).problem(f"there is no parameter `{name}`", did_you_mean(name, parameters))
    known = {*parameters, "args", "user"}
    with_result = known | {"result"} if spec.snapshot or not spec.writes else known
    http = spec.http.model_dump(by_alias=True) if spec.http else {}
    checked: list[tuple[tuple[str, ...], Any, set[str]]] = [
        *((("http", key), value, known) for key, value in http.items()),
        (("bind",), spec.bind, {"user"}),
        (("consent",), spec.consent and spec.consent.subject, known),
        (("snapshot",), spec.snapshot and spec.snapshot.args, known),
        (("check",), spec.check and spec.check.args, known | {"idempotency_key"}),
        (("summary",), spec.summary, with_result),
        (("approver",), spec.approver, with_result),
        (("allow",), spec.allow and f"{{{{ {spec.allow} }}}}", with_result),
        (("approve_when",), spec.approve_when and f"{{{{ {spec.approve_when} }}}}", with_result),
    ]
    for path, value, allowed in checked:
        for name in names_read(value) - allowed:
            yield origin.at(*path).problem(f"`{name}` is not known here", did_you_mean(name, allowed))
