"""The record of every write: stored before its call, and settled after."""

import time
from dataclasses import dataclass, replace

from sqlalchemy import ColumnElement, Connection, insert, select, update

from tongshi.jsontext import Json
from tongshi.language.text import Language
from tongshi.people import Channel
from tongshi.reply import Write, WriteState
from tongshi.store.schema import writes


@dataclass(frozen=True)
class WriteRecord:
    id: str  # also the idempotency key
    turn_id: str
    conversation: str
    user_id: str
    channel: Channel
    verified: bool
    language: Language
    tool: str
    arguments: Json
    fingerprint: str  # of person, tool and arguments
    resume: Json | None  # the flow as it stood at this write, to go on from after a crash
    reason: str
    confirmers: list[str]
    binding: str  # of the tool's definition and the person's rights
    state: WriteState = "sending"
    result: object = None
    error: Json | None = None
    created_at: float = 0
    finished_at: float | None = None
    holder: str | None = None
    lease_until: float | None = None

    @property
    def brief(self) -> Write:
        return Write(id=self.id, tool=self.tool, state=self.state)


def _where(connection: Connection, condition: ColumnElement[bool], limit: int | None = None) -> list[WriteRecord]:
    """Newest first."""
    rows = connection.execute(select(writes).where(condition).order_by(writes.c.created_at.desc()).limit(limit))
    return [WriteRecord(*row) for row in rows]


def get(connection: Connection, write_id: str) -> WriteRecord | None:
    return next(iter(_where(connection, writes.c.id == write_id)), None)


def latest(connection: Connection, record: WriteRecord) -> WriteRecord:
    return _where(connection, writes.c.id == record.id)[0]


def earlier(connection: Connection, fingerprint: str) -> WriteRecord | None:
    """The latest write by the same person, tool and arguments that may have had an effect."""
    return next(iter(_where(connection, (writes.c.fingerprint == fingerprint) & (writes.c.state != "failed"), 1)), None)


def of_turn(connection: Connection, turn_id: str) -> list[WriteRecord]:
    return _where(connection, writes.c.turn_id == turn_id)[::-1]


def unsettled(connection: Connection) -> list[WriteRecord]:
    return _where(connection, writes.c.state.in_(["sending", "unknown"]))


def add(connection: Connection, record: WriteRecord) -> None:
    connection.execute(insert(writes), vars(record))


def settle(
    connection: Connection, record: WriteRecord, state: WriteState, result: object, error: Json | None
) -> WriteRecord | None:
    """None if the stored record has moved on: another holder has it, or it was settled meanwhile."""
    now = time.time()
    as_read = writes.c.id == record.id, writes.c.state == record.state, writes.c.holder == record.holder
    changed = connection.execute(
        update(writes)
        .where(*as_read)
        .values(state=state, result=result, error=error, finished_at=now, holder=None, lease_until=None)
    )
    if not changed.rowcount:
        return None
    return replace(record, state=state, result=result, error=error, finished_at=now, holder=None, lease_until=None)
