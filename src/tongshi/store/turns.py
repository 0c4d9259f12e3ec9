"""Conversations and their turns. A message is stored when it arrives, and runs once all before it have finished."""

import time
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select, update

from tongshi.jsontext import Json, digest
from tongshi.marks import open_to
from tongshi.people import Asker
from tongshi.reply import Reply
from tongshi.store import audit
from tongshi.store.leases import LeaseLost, new_id, take_over
from tongshi.store.schema import conversations, turns

HISTORY_TURNS = 20


@dataclass(frozen=True)
class Message:
    """An accepted turn: a person's text, or a decision on a confirmation."""

    id: str
    user_id: str
    request: Json
    created_at: float
    message_id: str | None = None
    arrival: int = 0
    attempts: int = 1

    @property
    def conversation_id(self) -> str:
        return conversation_id(self.user_id, self.request["conversation"])


@dataclass(frozen=True)
class Progress:
    """How a turn stands: finished with a reply, or leased."""

    id: str
    holder: str | None
    lease_until: float | None
    reply: Json | None = None
    request: Json | None = None


@dataclass(frozen=True)
class Past:
    """What a turn starts from: the conversation's state, and the transcripts of its latest turns, oldest first."""

    state: Json = field(default_factory=dict)
    transcripts: list[tuple[str, Json]] = field(default_factory=list)


def conversation_id(user_id: str, name: str) -> str:
    """The user is part of the id, which is what makes a conversation's name private to them."""
    return digest([user_id, name])[:32]


_THIS_CONVERSATION = conversations.c.id == bindparam("conversation")
_IN_CONVERSATION = turns.c.conversation_id == bindparam("conversation")
_PROGRESS = select(turns.c.id, turns.c.holder, turns.c.lease_until, turns.c.reply, turns.c.request)
_BY_MESSAGE = _PROGRESS.where(turns.c.user_id == bindparam("user"), turns.c.message_id == bindparam("message"))
_FIRST_UNFINISHED = _PROGRESS.where(_IN_CONVERSATION, turns.c.position.is_(None)).order_by(turns.c.arrival).limit(1)
_ARRIVE = (
    update(conversations)
    .where(_THIS_CONVERSATION)
    .values(accepted=conversations.c.accepted + 1)
    .returning(conversations.c.accepted, conversations.c.finished, conversations.c.state)
)
_ADVANCE = update(conversations).where(_THIS_CONVERSATION).values(finished=conversations.c.finished + 1)
_NEXT_POSITION = select(conversations.c.finished).where(_THIS_CONVERSATION).scalar_subquery()
_FINISH = (
    update(turns)
    .where(turns.c.id == bindparam("turn"), turns.c.holder == bindparam("held_by"))
    .values(holder=None, lease_until=None, position=_NEXT_POSITION)
)
_TRANSCRIPTS = (
    select(turns.c.id, turns.c.transcript)
    .where(_IN_CONVERSATION, turns.c.position.is_not(None))
    .order_by(turns.c.position.desc())
    .limit(HISTORY_TURNS)
)
_NEW_CONVERSATION, _NEW_TURN = insert(conversations), insert(turns)


def accept(
    connection: Connection, message: Message, holder: str, lease_seconds: float, history: bool
) -> Progress | Past | None:
    """Stores a message. Gives the earlier turn with the same id, or the past if it can start, or None to wait."""
    if message.message_id is not None:
        earlier = connection.execute(_BY_MESSAGE, {"user": message.user_id, "message": message.message_id}).first()
        if earlier:
            return Progress(*earlier)
    conversation = message.conversation_id
    counted = connection.execute(_ARRIVE, {"conversation": conversation}).first()
    arrival, finished, state = counted or (1, 0, None)
    if counted is None:
        name = message.request["conversation"]
        connection.execute(
            _NEW_CONVERSATION,
            {"id": conversation, "user_id": message.user_id, "name": name, "accepted": 1, "finished": 0},
        )
    row = vars(message) | {"conversation_id": conversation, "arrival": arrival}
    connection.execute(_NEW_TURN, row | {"holder": holder, "lease_until": time.time() + lease_seconds})
    if finished < arrival - 1:
        return None
    return Past(state or {}, _transcripts(connection, conversation) if history and finished else [])


def _transcripts(connection: Connection, conversation: str) -> list[tuple[str, Json]]:
    rows = connection.execute(_TRANSCRIPTS, {"conversation": conversation}).all()
    return [(row.id, row.transcript) for row in reversed(rows) if row.transcript]


def past_or_blocker(connection: Connection, message: Message, history: bool) -> Past | Progress:
    """The past, if it is this message's turn. Otherwise the turn to wait for."""
    conversation = message.conversation_id
    first = connection.execute(_FIRST_UNFINISHED, {"conversation": conversation}).first()
    if first and first.id != message.id and progress(connection, message.id).reply is None:
        return Progress(*first)
    if first is None or first.id != message.id:
        raise LeaseLost("Another process finished this turn.")
    state = connection.execute(select(conversations.c.state).where(_THIS_CONVERSATION), {"conversation": conversation})
    return Past(state.scalar() or {}, _transcripts(connection, conversation) if history else [])


def progress(connection: Connection, turn_id: str) -> Progress:
    return Progress(*connection.execute(_PROGRESS.where(turns.c.id == turn_id)).one())


def reclaim(connection: Connection, turn_id: str, holder: str, lease_seconds: float) -> Message | None:
    """Takes a turn whose lease has expired, unless somebody else was quicker."""
    if not take_over(connection, turns, turn_id, holder, lease_seconds):
        return None
    counted = update(turns).where(turns.c.id == turn_id).values(attempts=turns.c.attempts + 1)
    columns = (turns.c[name] for name in Message.__dataclass_fields__)
    return Message(*connection.execute(counted.returning(*columns)).one())


def require_lease(connection: Connection, turn_id: str, holder: str) -> None:
    if connection.execute(select(turns.c.holder).where(turns.c.id == turn_id)).scalar() != holder:
        raise LeaseLost("Another process took this turn over.")


def finish(
    connection: Connection, message: Message, holder: str, outcome: Json, state: Json | None, entries: list[Json]
) -> None:
    """Stores a turn's `reply`, `transcript`, `trace` and `marks`, the conversation's new state, and the audit rows."""
    conversation = {"conversation": message.conversation_id}
    connection.execute(_ADVANCE, conversation if state is None else conversation | {"state": state})
    if connection.execute(_FINISH, conversation | outcome | {"turn": message.id, "held_by": holder}).rowcount != 1:
        raise LeaseLost("Another process took this turn over.")
    audit.append(connection, entries)


def notify(connection: Connection, user_id: str, reply: Reply) -> None:
    """Adds a reply that nobody is waiting for to its conversation."""
    message = Message(new_id(), user_id, {"conversation": reply.conversation}, time.time())
    closing = {"role": "assistant", "content": reply.text}
    transcript = {"messages": [{"role": "user", "content": "(Any news?)"}], "closing": closing, "marks": []}
    accept(connection, message, message.id, 0, history=False)
    finish(
        connection, message, message.id, {"reply": reply.model_dump(mode="json"), "transcript": transcript}, None, []
    )


def history(connection: Connection, asker: Asker, name: str, after: int, limit: int) -> list[Json]:
    """Finished turns as messages. `seq` only grows, so a client can ask for what came after the last one it saw."""
    rows = connection.execute(
        select(turns.c.position, turns.c.request, turns.c.reply, turns.c.marks)
        .where(turns.c.conversation_id == conversation_id(asker.user.id, name), turns.c.position > after // 2)
        .order_by(turns.c.position)
        .limit(limit)
    )
    messages: list[Json] = []
    for position, request, reply, marks in rows:
        if not open_to(asker, marks or []):
            continue
        if "text" in request and 2 * position - 1 > after:
            messages.append({"seq": 2 * position - 1, "role": "user", "text": request["text"]})
        messages.append({"seq": 2 * position, "role": "assistant", "text": reply["text"], "reply": reply})
    return messages


def traced(connection: Connection, turn_id: str) -> dict[str, Any] | None:
    columns = turns.c.user_id, turns.c.request, turns.c.created_at, turns.c.reply, turns.c.trace, turns.c.marks
    row = connection.execute(select(*columns).where(turns.c.id == turn_id)).first()
    return row._asdict() if row else None
