"""Briefs for a person to take up."""

import time
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, Connection, insert, select, update

from tongshi.jsontext import Json
from tongshi.store import audit
from tongshi.store.cards import Card
from tongshi.store.leases import new_id
from tongshi.store.schema import handoffs

HALF_WAY = "flow_stopped_half_way"


@dataclass(frozen=True)
class Handoff:
    turn_id: str
    conversation: str
    user_id: str
    brief: Json
    write_id: str | None = None
    id: str = field(default_factory=new_id)
    state: str = "open"
    created_at: float = field(default_factory=time.time)


def add(connection: Connection, handoff: Handoff) -> None:
    connection.execute(insert(handoffs), vars(handoff))
    facts = {"handoff": handoff.id, "user": handoff.user_id, "trace_id": handoff.turn_id}
    audit.append(connection, [audit.entry("handoff_opened", cause=handoff.brief["cause"], **facts)])


def add_if_half_way(connection: Connection, card: Card) -> bool:
    """For a card whose flow will not go on: if that flow had already written, a person should finish it."""
    if half_way := bool(card.resume and card.resume["wrote"]):
        brief = {"cause": HALF_WAY, "tool": card.tool, "reason": card.reason}
        add(connection, Handoff(card.turn_id, card.conversation, card.user_id, brief))
    return half_way


def still_open(connection: Connection, *conditions: ColumnElement[bool]) -> list[Handoff]:
    query = select(handoffs).where(handoffs.c.state == "open", *conditions).order_by(handoffs.c.created_at)
    return [Handoff(**row._asdict()) for row in connection.execute(query)]


def find(connection: Connection, handoff_id: str) -> Handoff | None:
    return next(iter(still_open(connection, handoffs.c.id == handoff_id)), None)


def about_write(connection: Connection, write_id: str) -> list[Handoff]:
    return still_open(connection, handoffs.c.write_id == write_id)


def amend(connection: Connection, handoff: Handoff, facts: Json) -> None:
    connection.execute(update(handoffs).where(handoffs.c.id == handoff.id).values(brief=handoff.brief | facts))


def close(connection: Connection, handoff: Handoff, by: str) -> None:
    connection.execute(update(handoffs).where(handoffs.c.id == handoff.id).values(state="closed"))
    audit.append(connection, [audit.entry("handoff_closed", handoff=handoff.id, by=by, trace_id=handoff.turn_id)])
