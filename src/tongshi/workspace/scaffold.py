"""Starts a workspace from a template folder."""

import os
import secrets
import shutil
from importlib.resources import as_file, files
from importlib.resources.abc import Traversable
from pathlib import Path

from tongshi.errors import Conflict, TongshiError
from tongshi.workspace.loader import SETTINGS_FILE, read_dotenv


def create_workspace(root: Path, template: Traversable | None = None) -> None:
    """Files that are already in the folder, such as the company's documents, are left as they are."""
    if (root / SETTINGS_FILE).exists():
        raise Conflict(f"{root} is already a workspace. Check it with `tongshi check -w {root}`.")
    try:
        with as_file(template or files(__package__) / "starter") as source:
            for file in source.rglob("*"):
                target = root / file.relative_to(source)
                if file.is_file() and file.suffix != ".pyc" and not target.exists():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, target)
        for folder in ("knowledge", "tools", "flows"):
            (root / folder).mkdir(exist_ok=True)
        _append(root / ".gitignore", ".env\n.tongshi/\n__pycache__/\n", 0o644)
    except OSError as error:
        raise TongshiError(
            f"Cannot create a workspace in {root}: {error.strerror}. Choose a writable folder."
        ) from None


def ensure_secrets(root: Path, *names: str) -> dict[str, str]:
    """Gives each variable a random value in the workspace's .env, unless it has one. Returns the values in force."""
    missing = [name for name in names if name not in read_dotenv(root)]
    if missing:
        _append(root / ".env", "".join(f"{name}={secrets.token_urlsafe(24)}\n" for name in missing), 0o600)
    environment = read_dotenv(root) | dict(os.environ)
    return {name: environment[name] for name in names}


def _append(file: Path, lines: str, mode: int) -> None:
    file.touch(mode)
    ends_line = file.read_bytes()[-1:] in {b"", b"\n"}
    with file.open("a", encoding="utf-8") as stream:
        stream.write(lines if ends_line else f"\n{lines}")
