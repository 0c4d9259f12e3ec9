"""The audit chain. Each row's hash covers its stored text and the hash before it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select, update

from tongshi.jsontext import Json, canonical
from tongshi.store.schema import audit, heads

_HEAD = select(heads.c.seq, heads.c.value).where(heads.c.name == "audit")
_MOVE_HEAD = update(heads).where(heads.c.name == "audit").values(seq=bindparam("to"), value=bindparam("hash"))
_INSERT = insert(audit)
_PAGE = 5000


@dataclass(frozen=True)
class Verdict:
    rows: int
    head: str
    problem: str | None = None


def entry(event: str, **facts: Any) -> Json:
    return {"event": event, "time": datetime.now(UTC).isoformat(timespec="milliseconds"), **facts}


def _link(previous: str, body: str) -> str:
    return hashlib.sha256(f"{previous}{body}".encode()).hexdigest()


def append(connection: Connection, entries: Sequence[Json]) -> None:
    if not entries:
        return
    seq, previous = connection.execute(_HEAD).one()
    rows = []
    for facts in entries:
        seq += 1
        body = canonical(facts | {"seq": seq})
        previous = _link(previous, body)
        rows.append({"seq": seq, "body": body, "hash": previous})
    connection.execute(_INSERT, rows)
    connection.execute(_MOVE_HEAD, {"to": seq, "hash": previous})


def head(connection: Connection) -> str:
    """`rows:hash`. Kept somewhere else, it exposes a chain that was cut short or written anew."""
    seq, value = connection.execute(_HEAD).one()
    return f"{seq}:{value}"


def page(connection: Connection, after: int) -> list[tuple[int, str, str]]:
    rows = connection.execute(select(audit).where(audit.c.seq > after).order_by(audit.c.seq).limit(_PAGE))
    return [(row.seq, row.body, row.hash) for row in rows]


def verify(connection: Connection, kept_head: str | None = None) -> Verdict:
    """Rows may be added while this runs, so the stored head is read before and after."""
    if connection.execute(_HEAD).first() is None:
        return Verdict(0, "0:", "the stored head is missing")
    expected = {head(connection): "the stored head"} | ({kept_head: "the head you gave"} if kept_head else {})
    expected.pop("0:", None)
    count, previous = 0, ""
    while rows := page(connection, count or -(2**62)):
        for seq, body, stored in rows:
            if seq != count + 1:
                return Verdict(count, f"{count}:{previous}", f"row {count + 1} is missing or out of place")
            if stored != _link(previous, body):
                return Verdict(count, f"{count}:{previous}", f"row {seq} was edited or moved")
            count, previous = seq, stored
            expected.pop(f"{count}:{previous}", None)
    problem = None
    if expected:
        problem = f"the chain does not reach {next(iter(expected.values()))}: rows were removed or rewritten"
    elif count > connection.execute(_HEAD).one().seq:
        problem = "rows were added past the stored head"
    return Verdict(count, f"{count}:{previous}", problem)
