"""Reads a workspace folder. Every file is checked before an error is raised, so that one run shows all faults."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from dotenv import dotenv_values

from tongshi.language.text import decode
from tongshi.privacy import Masker, names_secret
from tongshi.templates import literal
from tongshi.workspace.directory import Directory
from tongshi.workspace.flows import FlowSpec
from tongshi.workspace.problems import Origin, Problem, WorkspaceError
from tongshi.workspace.settings import Settings
from tongshi.workspace.spec import parse, strings_in
from tongshi.workspace.tools import ToolFile, ToolSpec
from tongshi.workspace.yamlfile import read_yaml

SETTINGS_FILE = "tongshi.yaml"


@dataclass(frozen=True)
class Workspace:
    root: Path
    settings: Settings
    origin: Origin
    directory: Directory
    tools: list[tuple[ToolSpec, Origin]]
    tool_modules: list[Path]
    flows: list[tuple[FlowSpec, Origin]]
    masker: Masker

    @property
    def data(self) -> Path:
        return self.root / ".tongshi"

    @property
    def knowledge(self) -> Path:
        return self.root / "knowledge"

    def local_time(self, timestamp: float) -> datetime:
        return datetime.fromtimestamp(int(timestamp), ZoneInfo(self.settings.timezone))


def load_workspace(path: str | os.PathLike[str]) -> Workspace:
    root = Path(path).expanduser().resolve()
    root = root.parent if root.name == SETTINGS_FILE else root
    if not (root / SETTINGS_FILE).is_file():
        fix = "Name a workspace with -w FOLDER, start one with `tongshi init FOLDER`, or try `tongshi demo`."
        raise WorkspaceError([Problem(SETTINGS_FILE, 1, f"not found in {root}", fix)])
    environment = read_dotenv(root) | dict(os.environ)
    problems: list[Problem] = []
    tools: list[tuple[ToolSpec, Origin]] = []
    flows: list[tuple[FlowSpec, Origin]] = []

    with collecting(problems):
        value, settings_origin = read_yaml(root, root / SETTINGS_FILE, environment)
        settings = parse(Settings, value, settings_origin)
        directory = Directory(settings, settings_origin)
    for file in _files(root / "tools", ".yaml", ".yml"):
        with collecting(problems):
            value, origin = read_yaml(root, file, environment, literal)
            tools += [(spec, origin.at("tools", n)) for n, spec in enumerate(parse(ToolFile, value, origin).tools)]
    for file in _files(root / "flows", ".yaml", ".yml"):
        with collecting(problems):
            value, origin = read_yaml(root, file, environment, literal)
            flows.append((parse(FlowSpec, value, origin), origin))
    if problems:
        raise WorkspaceError(problems)

    masker = Masker([*directory.tokens, *_secrets(settings, [spec for spec, _ in tools], environment)])
    return Workspace(root, settings, settings_origin, directory, tools, _files(root / "tools", ".py"), flows, masker)


@contextmanager
def collecting(problems: list[Problem]) -> Iterator[None]:
    try:
        yield
    except WorkspaceError as error:
        problems += error.problems


def read_dotenv(root: Path) -> dict[str, str]:
    file = root / ".env"
    text = decode(file.read_bytes()) if file.is_file() else None
    values = dotenv_values(stream=io.StringIO(text or "", newline=None), interpolate=False)
    return {name: value for name, value in values.items() if value is not None}


def _files(folder: Path, *suffixes: str) -> list[Path]:
    return sorted(
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in suffixes
        and not any(part.startswith((".", "~", "_")) for part in file.relative_to(folder).parts)
    )


def _secrets(settings: Settings, tools: list[ToolSpec], environment: dict[str, str]) -> Iterator[str]:
    """Values that must not show even if a system echoes them back."""
    for name, value in environment.items():
        # A short value under such a name, as in SORT_KEY=status, is more likely a word that results may hold.
        if names_secret(name) or (name.endswith(("_KEY", "_TOKEN")) and len(value) >= 10):
            yield value
    if settings.model and settings.model.api_key:
        yield settings.model.api_key.get_secret_value()
    for http in (tool.http for tool in tools if tool.http):
        for name, value in (http.headers | http.query).items():
            if names_secret(name) or name.lower().endswith(("key", "token")):
                yield from (text.rpartition(" ")[2] for text in strings_in(value) if "{{" not in text)
