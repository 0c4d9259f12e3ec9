"""Confirmation cards. A card leaves the state `open` exactly once."""

import time
from dataclasses import dataclass, replace
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, bindparam, func, insert, select, update

from tongshi.jsontext import Json
from tongshi.language.text import Language
from tongshi.people import Channel
from tongshi.store import audit
from tongshi.store.schema import confirmations

CardState = Literal["open", "spent", "declined", "expired", "void"]


@dataclass(frozen=True)
class Card:
    id: str
    conversation_id: str
    conversation: str
    number: int  # within its conversation; never reused, so that a typed "确认 2" cannot reach another card
    user_id: str
    channel: Channel
    verified: bool
    language: Language
    tool: str
    arguments: Json
    fingerprint: str
    reason: str
    summary: str
    binding: Json  # what must still hold when the card is approved
    marks: list[str]  # of the turn that asked
    resume: Json | None  # the flow that goes on afterwards
    waits_for: str
    state: CardState
    note: str  # why it is void, or who declined
    turn_id: str  # the latest turn that showed or decided it
    write_id: str | None
    created_at: float
    expires_at: float

    @property
    def is_open(self) -> bool:
        return self.state == "open" and self.expires_at > time.time()


_OPEN = confirmations.c.state == "open"
_OPEN_IN_CONVERSATION = (
    select(confirmations)
    .where(_OPEN, confirmations.c.conversation_id == bindparam("conversation"))
    .order_by(confirmations.c.number)
)


def _where(connection: Connection, *conditions: ColumnElement[bool]) -> list[Card]:
    rows = connection.execute(select(confirmations).where(*conditions).order_by(confirmations.c.created_at))
    return [Card(*row) for row in rows]


def get(connection: Connection, card_id: str) -> Card | None:
    return next(iter(_where(connection, confirmations.c.id == card_id)), None)


def open_in(connection: Connection, conversation_id: str) -> list[Card]:
    rows = connection.execute(_OPEN_IN_CONVERSATION, {"conversation": conversation_id})
    return [card for row in rows if (card := Card(*row)).is_open]


def waiting_for(connection: Connection, user_id: str) -> list[Card]:
    return [card for card in _where(connection, _OPEN, confirmations.c.waits_for == user_id) if card.is_open]


def open_twin(connection: Connection, fingerprint: str) -> Card | None:
    """The open card for the same person, tool and arguments."""
    twins = _where(connection, _OPEN, confirmations.c.fingerprint == fingerprint)
    return next((card for card in twins if card.is_open), None)


def overdue(connection: Connection) -> list[Card]:
    return _where(connection, _OPEN, confirmations.c.expires_at <= time.time())


def latest(connection: Connection, card: Card) -> Card:
    return _where(connection, confirmations.c.id == card.id)[0]


def next_number(connection: Connection, conversation_id: str) -> int:
    highest = select(func.max(confirmations.c.number)).where(confirmations.c.conversation_id == conversation_id)
    return (connection.execute(highest).scalar() or 0) + 1


def add(connection: Connection, card: Card) -> None:
    connection.execute(insert(confirmations), vars(card))


def change(connection: Connection, card: Card, **values: Any) -> Card | None:
    """Changes a card that is still open and waits for the same person. None if it no longer does."""
    unchanged = confirmations.c.id == card.id, _OPEN, confirmations.c.waits_for == card.waits_for
    changed = connection.execute(update(confirmations).where(*unchanged).values(values)).rowcount
    return replace(card, **values) if changed else None


def record(connection: Connection, card: Card, event: str, by: str | None, /, **values: Any) -> Card | None:
    """`change`, with its audit row."""
    if changed := change(connection, card, **values):
        facts = {"user": card.user_id, "tool": card.tool, "confirmation": card.id, "trace_id": changed.turn_id}
        audit.append(connection, [audit.entry(f"confirmation_{event}", by=by, **facts)])
    return changed
