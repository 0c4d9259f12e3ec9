"""The transactions around a write. Each stores its audit row, so a write that cannot be audited is not made."""

import time
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from tongshi.jsontext import Json, dumps
from tongshi.language.phrases import phrase
from tongshi.language.text import Language
from tongshi.privacy import Masker
from tongshi.reply import Reply, Status, WriteState
from tongshi.store import audit, cards, handoffs, turns, writes
from tongshi.store.cards import Card
from tongshi.store.handoffs import Handoff
from tongshi.store.writes import WriteRecord

STATUS_OF: dict[WriteState, Status] = {
    "sending": "waiting",
    "done": "answered",
    "failed": "failed",
    "unknown": "handed_off",
}
_LONGEST_RESULT = 2000


def entry(event: str, record: WriteRecord, masker: Masker, **facts: Any) -> Json:
    return audit.entry(
        event,
        execution_id=record.id,
        trace_id=record.turn_id,
        user=record.user_id,
        channel=record.channel,
        tool=record.tool,
        arguments=masker.value(record.arguments),
        reason=record.reason,
        confirmed_by=record.confirmers,
        **facts,
    )


def abridged(result: Any) -> Any:
    return result if len(text := dumps(result)) <= _LONGEST_RESULT else f"{text[:_LONGEST_RESULT]}…"


def statement(title: str, state: WriteState, language: Language) -> str:
    return phrase(f"write.{state}", language, action=title)


def begin(
    connection: Connection,
    record: WriteRecord,
    turn_holder: str,
    lease_seconds: float,
    seen: str | None,
    card: Card | None,
    intent: Json,
) -> WriteRecord | None:
    """Spends the card and stores the intent, or gives a like write newer than `seen`. None if the card is gone."""
    turns.require_lease(connection, record.turn_id, turn_holder)
    newer = writes.earlier(connection, record.fingerprint)
    if newer and newer.id == seen:
        newer = None
    spent = {"state": "spent", "write_id": (newer or record).id, "turn_id": record.turn_id}
    if card and not (card.is_open and cards.record(connection, card, "approved", card.waits_for, **spent)):
        return None
    if newer:
        return newer
    record = replace(record, created_at=time.time(), lease_until=time.time() + lease_seconds)
    writes.add(connection, record)
    audit.append(connection, [intent])
    return record


def end(
    connection: Connection, record: WriteRecord, ended: WriteRecord, title: str, entries: list[Json], brief: Json | None
) -> WriteRecord | None:
    """Stores what became of a write. The asker is told here if the turn that asked for it is already over."""
    stored = writes.settle(connection, record, ended.state, ended.result, ended.error)
    if stored is None:
        return None
    audit.append(connection, entries)
    if brief:
        handoffs.add(connection, Handoff(record.turn_id, record.conversation, record.user_id, brief, record.id))
    elif record.state == "unknown":
        for handoff in handoffs.about_write(connection, record.id):
            handoffs.close(connection, handoff, entries[0]["by"])
    if turns.progress(connection, record.turn_id).reply is not None:
        news = Reply(
            text=statement(title, stored.state, record.language),
            conversation=record.conversation,
            trace_id=record.turn_id,
            status=STATUS_OF[stored.state],
            writes=[stored.brief],
        )
        turns.notify(connection, record.user_id, news)
    return stored


def late_answer(connection: Connection, record: WriteRecord, answer: Json) -> None:
    """An answer that came after the write was given up as unknown, kept for the person who settles it."""
    audit.append(connection, [answer | {"event": "write_late_answer"}])
    evidence = {"late_answer": {key: answer.get(key) for key in ("outcome", "result")}}
    for handoff in handoffs.about_write(connection, record.id):
        handoffs.amend(connection, handoff, evidence)
    if answer["outcome"] == "done" and writes.latest(connection, record).state == "failed":
        brief = {"cause": "settled_as_failed_but_done", "tool": record.tool, "arguments": answer["arguments"]}
        handoffs.add(connection, Handoff(record.turn_id, record.conversation, record.user_id, brief | evidence))
