"""YAML with the line of every value, and `${NAME}` filled in.

Values are built from the parser's events rather than by `yaml.load`: that keeps lines, refuses repeated keys,
bounds nesting and aliases, and leaves `no`, `007` and `12:30` the text that people mean by them.
"""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import yaml

from tongshi.language.text import decode
from tongshi.workspace.problems import KeyPath, Origin, Problem, WorkspaceError

MAX_BYTES = 5_000_000
MAX_DEPTH = 40
MAX_VALUES = 500_000

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,30}")
_FLOAT = re.compile(r"-?(?:0|[1-9][0-9]*)\.[0-9]+")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_QUOTE_IT = (
    "Here and on the line before, check the indentation (spaces, not tabs), the brackets, and that each key ends in "
    "a plain `: ` (not `：`). Quote a value that holds `: `, `#` or `{`."
)


def read_yaml(
    root: Path, path: Path, environment: Mapping[str, str], escape: Callable[[str], str] = str
) -> tuple[Any, Origin]:
    """`escape` is applied to each variable's value, for files whose strings are templates."""
    name = path.relative_to(root).as_posix()
    try:
        too_large = path.stat().st_size > MAX_BYTES
        text = None if too_large else decode(path.read_bytes())
    except OSError as error:
        raise WorkspaceError(
            [Problem(name, 1, f"cannot be read: {error.strerror}", "Check its permissions.")]
        ) from None
    if text is None:
        message = f"is not a text file of at most {MAX_BYTES:,} bytes"
        raise WorkspaceError([Problem(name, 1, message, "Save it as UTF-8, split into several files if need be.")])
    return _Builder(name, text, environment, escape).build()


class _Builder:
    def __init__(self, name: str, text: str, environment: Mapping[str, str], escape: Callable[[str], str]) -> None:
        self._name, self._text, self._environment, self._escape = name, text, environment, escape
        self._events = yaml.parse(text, yaml.CSafeLoader)
        self._lines: dict[KeyPath, int] = {}
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0
        self._problems: list[Problem] = []

    def build(self) -> tuple[Any, Origin]:
        value = None
        try:
            for event in self._events:
                if isinstance(event, yaml.DocumentStartEvent):
                    following = self._value(next(self._events), ())
                    if value is not None and following is not None:
                        raise self._error(event, "a second YAML document starts here", "Keep one document a file.")
                    value = following if value is None else value
        except yaml.MarkedYAMLError as error:
            raise WorkspaceError([self._syntax_problem(error)]) from None
        except yaml.reader.ReaderError as error:
            line = self._text.encode().count(b"\n", 0, error.position) + 1
            raise WorkspaceError([Problem(self._name, line, "a control character is here", "Delete it.")]) from None
        if self._problems:
            raise WorkspaceError(self._problems)
        return ({} if value is None else value), Origin(self._name, self._lines)

    def _syntax_problem(self, error: yaml.MarkedYAMLError) -> Problem:
        context = error.context or ""
        # An unclosed quote or bracket is noticed far from where it opened.
        opened = "flow" in context or "quoted" in context or "simple key" in context
        mark = error.context_mark if opened else error.problem_mark
        fix = "Use single quotes around a value with a backslash." if "escape" in str(error.problem) else _QUOTE_IT
        return Problem(self._name, mark.line + 1 if mark else 1, f"bad YAML: {error.problem} {context}".strip(), fix)

    def _error(self, event: yaml.Event, message: str, fix: str) -> WorkspaceError:
        return WorkspaceError([Problem(self._name, _line(event), message, fix)])

    def _value(self, event: Any, path: KeyPath) -> Any:
        self._lines.setdefault(path, _line(event))
        before = self._values
        self._values += 1
        if len(path) > MAX_DEPTH or self._values > MAX_VALUES:
            raise self._error(event, f"over {MAX_DEPTH} levels deep or {MAX_VALUES:,} values", "Simplify or split it.")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, f"`*{event.anchor}` names no anchor", "Quote a value that starts with `*`.")
            value, size = self._anchors[event.anchor]
            self._values += size
            return value
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
                value.append(self._value(item, (*path, len(value))))
        else:
            value = self._mapping(path)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before
        return value

    def _mapping(self, path: KeyPath) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while not isinstance(key := next(self._events), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise self._error(key, "a key must be plain text", 'Quote a template: "{{ name }}".')
            if key.value in mapping:
                raise self._error(key, f"`{key.value}` appears twice", "Remove one, or merge the two.")
            self._lines[(*path, key.value)] = _line(key)
            mapping[key.value] = self._value(next(self._events), (*path, key.value))
        return mapping.pop("<<") | mapping if isinstance(mapping.get("<<"), dict) else mapping

    def _scalar(self, event: yaml.ScalarEvent) -> Any:
        text = event.value
        if event.implicit[0]:
            if text.lower() in _WORDS:
                return _WORDS[text.lower()]
            if _INTEGER.fullmatch(text):
                return int(text)
            if _FLOAT.fullmatch(text):
                return float(text)
        return _VARIABLE.sub(lambda found: self._variable(found, event), text)

    def _variable(self, found: re.Match[str], event: yaml.Event) -> str:
        escaped, name, default = found.groups()
        if escaped:
            return found[0][1:]
        value = self._environment.get(name) or default
        if value is None and name not in self._environment:
            fix = f"Export it, add `{name}=…` to the workspace's .env file, or give a default: ${{{name}:-…}}."
            self._problems.append(Problem(self._name, _line(event), f"the variable {name} is not set", fix))
        return self._escape(value or "")


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1
