"""Documents and their passages: the truth that each node's search index follows."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from tongshi.store.leases import new_id
from tongshi.store.schema import documents, heads, passages


@dataclass(frozen=True)
class Document:
    path: str
    stamp: str  # size and times of the file; while it is the same, the file is not read
    digest: str
    error: str | None = None


@dataclass(frozen=True)
class Passage:
    id: str
    document: str
    section: str
    text: str


_VERSION = select(heads.c.value).where(heads.c.name == "knowledge")
_BY_ID = select(passages).where(passages.c.id.in_(bindparam("ids", expanding=True)))


def version(connection: Connection) -> str:
    """Changes with every change of a passage."""
    return str(connection.execute(_VERSION).scalar_one())


def listing(connection: Connection) -> dict[str, Document]:
    return {row.path: Document(*row) for row in connection.execute(select(documents))}


def store(connection: Connection, changes: list[tuple[Document, list[Passage] | None]], gone: list[str]) -> None:
    """Replaces whole documents. Where the passages are None, they stay as they are."""
    rewritten = [document.path for document, found in changes if found is not None] + gone
    connection.execute(delete(documents).where(documents.c.path.in_([d.path for d, _ in changes] + gone)))
    connection.execute(delete(passages).where(passages.c.document.in_(rewritten)))
    if changes:
        connection.execute(insert(documents), [vars(document) for document, _ in changes])
    if rows := [vars(passage) for _, found in changes for passage in found or []]:
        connection.execute(insert(passages), rows)
    if rewritten:
        connection.execute(update(heads).where(heads.c.name == "knowledge").values(seq=heads.c.seq + 1, value=new_id()))


def passages_of(connection: Connection, paths: Collection[str]) -> list[Passage]:
    return [Passage(*row) for row in connection.execute(select(passages).where(passages.c.document.in_(paths)))]


def recheck(connection: Connection, ids: list[str]) -> tuple[str, dict[str, Passage]]:
    """The version, and those of these passages that still exist."""
    rows = connection.execute(_BY_ID, {"ids": ids}).all() if ids else []
    return version(connection), {row.id: Passage(*row) for row in rows}
