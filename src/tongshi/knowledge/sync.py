"""Brings the stored documents up to date with the `knowledge/` folder, each one whole or not at all."""

import asyncio
import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tongshi.jsontext import digest
from tongshi.knowledge.split import split
from tongshi.language.text import decode
from tongshi.store import documents
from tongshi.store.database import Database
from tongshi.store.documents import Document, Passage

MAX_BYTES = 20_000_000
SUFFIXES = (".md", ".markdown", ".txt")
# Part of every stamp and digest. Raising it has all files read again, as a change to reading or splitting needs.
_READER = 1
_FILES_AT_ONCE = 50


@dataclass
class SyncReport:
    added: int = 0
    updated: int = 0
    removed: int = 0
    unchanged: int = 0
    skipped: list[dict[str, str]] = field(default_factory=list)


class _Unreadable(Exception):
    pass


def scan(folder: Path) -> dict[str, str]:
    """Each file's path and stamp. Links are not followed, since one could lead round an access rule."""
    return dict(_scan(folder, "")) if folder.is_dir() else {}


def _scan(folder: Path, prefix: str) -> Iterator[tuple[str, str]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith((".", "~$")):
                continue
            path = prefix + entry.name.encode(errors="backslashreplace").decode()
            try:
                if entry.is_dir(follow_symlinks=False):
                    yield from _scan(Path(entry.path), f"{path}/")
                else:
                    stat = entry.stat(follow_symlinks=False)
                    yield path, f"{_READER}:{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"
            except FileNotFoundError:
                continue
            except OSError:
                yield path, ""  # reading it will fail too, and report why


async def sync(folder: Path, database: Database) -> SyncReport:
    known = await database.read(documents.listing)
    stamps = await asyncio.to_thread(scan, folder)
    gone = [path for path in known if path not in stamps]
    for start in range(0, len(gone), 1000):
        await database.write(documents.store, [], gone[start : start + 1000])

    report = SyncReport(removed=len(gone))
    current = {path: known[path] for path in stamps if path in known}
    touched = [path for path, stamp in stamps.items() if path not in known or known[path].stamp != stamp]
    for start in range(0, len(touched), _FILES_AT_ONCE):
        batch = [(path, stamps[path], known.get(path)) for path in touched[start : start + _FILES_AT_ONCE]]
        changes = await asyncio.to_thread(_read_all, folder, batch)
        await database.write(documents.store, changes, [])
        current |= {document.path: document for document, _ in changes}
    for path, document in sorted(current.items()):
        if document.error:
            report.skipped.append({"document": path, "reason": document.error})
        elif path not in known:
            report.added += 1
        elif known[path].digest != document.digest:
            report.updated += 1
        else:
            report.unchanged += 1
    return report


def _read_all(
    folder: Path, batch: list[tuple[str, str, Document | None]]
) -> list[tuple[Document, list[Passage] | None]]:
    return [_read(folder, *file) for file in batch]


def _read(folder: Path, path: str, stamp: str, known: Document | None) -> tuple[Document, list[Passage] | None]:
    try:
        data = _bytes_of(folder / path)
        content = f"{_READER}:{hashlib.sha256(data).hexdigest()}"
        if known and known.digest == content:
            return Document(path, stamp, content), None
        if (text := decode(data)) is None:
            raise _Unreadable("It is not text. Save it as UTF-8.")
        if not (parts := split(text)):
            raise _Unreadable("It has no text.")
    except _Unreadable as error:
        return Document(path, stamp, "", str(error)), []
    stem = digest([path, content])[:20]
    return Document(path, stamp, content), [Passage(f"{stem}-{n}", path, *part) for n, part in enumerate(parts)]


def _bytes_of(file: Path) -> bytes:
    try:
        if file.is_symlink():
            raise _Unreadable("It is a link, and links are not followed. Put a copy here instead.")
        if file.suffix.lower() not in SUFFIXES or not file.is_file():
            raise _Unreadable(
                "Only readable Markdown and text files with UTF-8 names are read. Save it as .md or .txt."
            )
        if file.stat().st_size > MAX_BYTES:
            raise _Unreadable(f"It is larger than {MAX_BYTES:,} bytes. Split it into several files.")
        return file.read_bytes()
    except OSError as error:
        raise _Unreadable(f"It cannot be read: {error.strerror}. Check its permissions.") from None
