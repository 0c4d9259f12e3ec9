"""One turn, from a stored message to its stored reply."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from dataclasses import asdict, dataclass

from sqlalchemy import Connection

from tongshi.assistant.routes import Conversation, Routes
from tongshi.errors import StoreError
from tongshi.jsontext import Json
from tongshi.language.text import language_of
from tongshi.people import Asker
from tongshi.perceive import commands
from tongshi.privacy import without_secrets
from tongshi.reply import Confirmation, Error, Event, Reply, Text
from tongshi.respond import Answer, RouteEvent
from tongshi.respond.wording import without_markers
from tongshi.store import cards, handoffs, turns, writes
from tongshi.store.cards import Card
from tongshi.store.database import Database
from tongshi.store.handoffs import Handoff
from tongshi.store.leases import LeaseLost
from tongshi.store.turns import Message, Past
from tongshi.tracing import Turn
from tongshi.workspace.loader import Workspace

logger = logging.getLogger("tongshi")
_MOST_ATTEMPTS = 3


@dataclass(frozen=True)
class Turns:
    workspace: Workspace
    database: Database
    routes: Routes

    async def run(self, message: Message, holder: str, past: Past) -> AsyncIterator[Event]:
        """The time limit spans the yields, so the consumer must not wait for anything between two events."""
        state = Conversation(**past.state)
        turn = self._begin(message, holder, state)
        answer, shown = _failure(turn, "turn.error", "internal_error", "The turn gave no answer."), ""
        try:
            async with asyncio.timeout(self.workspace.settings.limits.turn_seconds):
                async for event in self._route(turn, message, state, past):
                    if isinstance(event, Answer):
                        answer = event
                    else:
                        shown += event.text if isinstance(event, Text) else ""
                        yield event
        except TimeoutError:
            answer = _failure(turn, "turn.timeout", "turn_timeout", "The turn ran past limits.turn_seconds.")
        except StoreError as error:
            answer = _failure(turn, "turn.error", error.code, str(error))
        except LeaseLost:
            raise
        except Exception:  # a fault of ours must not leave the conversation blocked
            logger.exception("Turn %s failed", turn.id)
            answer = _failure(turn, "turn.error", "internal_error", "See the server's log for this trace id.")
        finally:
            await asyncio.gather(*map(asyncio.shield, turn.in_flight), return_exceptions=True)
        if not answer.text.startswith(shown):
            answer.text = f"{shown}\n\n{answer.text}"
        reply = await self._finish(turn, message, answer, state, past.state)
        if rest := reply.text.removeprefix(shown):
            yield Text(text=rest)
        yield reply

    def confirmation(self, card: Card) -> Confirmation:
        return Confirmation(
            id=card.id,
            tool=card.tool,
            arguments=without_secrets(card.arguments),
            summary=card.summary,
            approver=card.waits_for,
            expires_at=self.workspace.local_time(card.expires_at),
        )

    def reply(self, turn: Turn, answer: Answer, open_cards: list[Card]) -> Reply:
        return Reply(
            text=self.routes.outcomes.full_text(turn, answer, open_cards),
            conversation=turn.conversation,
            trace_id=turn.id,
            status=answer.status,
            route=answer.route,
            citations=answer.citations,
            sources=turn.sources,
            confirmations=[self.confirmation(card) for card in open_cards],
            writes=list(turn.writes.values()),
            error=answer.error,
            usage=turn.usage,
        )

    def _begin(self, message: Message, holder: str, state: Conversation) -> Turn:
        request = message.request
        user = self.workspace.directory.as_of_now(message.user_id)
        text = request.get("text", "")
        # A bare "yes" or 确认 is typed in either language, so it does not switch the conversation's.
        hint = None if state.language and commands.decision(text) else language_of(text)
        language = hint or state.language or self.workspace.settings.language
        asker, now = Asker(user, request["channel"], request["verified"]), self.workspace.local_time(message.created_at)
        return Turn(message.id, asker, request["conversation"], language, now, holder, message.attempts > 1)

    async def _route(self, turn: Turn, message: Message, state: Conversation, past: Past) -> AsyncIterator[RouteEvent]:
        request = message.request
        if turn.recovered and not await self._may_run_again(turn, message):
            answer = _failure(turn, "turn.interrupted", "interrupted", "Send the message again if it still applies.")
            answer.handoff = "interrupted" if turn.writes else None
            yield answer
            return
        if "text" in request:
            events = self.routes.message(turn, message, state, past.transcripts)
        else:
            card = await self.database.read(cards.get, request["card"])
            assert card is not None  # cards are never deleted
            events = self.routes.decision(turn, card, request["approve"], request["by"], state, past.transcripts)
        async for event in events:
            yield event

    async def _may_run_again(self, turn: Turn, message: Message) -> bool:
        """A flow or a card finds its own earlier writes. A model might propose the same thing in other words."""
        made = await self.database.read(writes.of_turn, turn.id)
        for record in made:
            await self.routes.gate.writes.follow_up(turn, record, wait=True)
        recent = time.time() - message.created_at < self.workspace.settings.limits.confirmation_seconds
        employed = self.workspace.directory.get(message.user_id) is not None
        repeatable = all(record.origin != record.id for record in made)
        return recent and employed and repeatable and message.attempts <= _MOST_ATTEMPTS

    async def _finish(self, turn: Turn, message: Message, answer: Answer, state: Conversation, before: Json) -> Reply:
        may_have_cards = state.open_cards or answer.cards or answer.error
        open_cards = await self.database.read(cards.open_in, turn.conversation_id) if may_have_cards else []
        mine = [card for card in open_cards if card.waits_for == card.user_id]
        if state.last_card and mine and answer.status == "answered" and not answer.cards:
            answer.cards, answer.status = mine, "needs_confirmation"  # one is decided; on to the others
        for card in answer.cards:
            turn.inherit(card)
        reply = self.reply(turn, answer, open_cards)

        state.language, state.flow = turn.language, answer.waiting_flow or state.flow
        state.open_cards = [card.id for card in open_cards]
        state.last_card = answer.cards[-1].id if answer.cards else state.last_card
        state.asked = answer.status == "needs_input" or (not answer.cards and answer.text.endswith(("?", "？")))
        after = asdict(state)
        outcome: Json = {"reply": reply.model_dump(mode="json"), "trace": turn.spans}
        outcome["transcript"] = _transcript(turn, message, answer, reply) if self.routes.agent else None
        handoff = self._handoff(turn, message, answer) if answer.handoff else None
        try:
            await self.database.write(_store, message, turn, outcome, None if after == before else after, handoff)
        except StoreError as error:
            # What was read without an audit row is not shown. Closing the turn keeps it from running again later.
            reply = self.reply(turn, _failure(turn, "turn.error", error.code, str(error)), [])
            outcome = {"reply": reply.model_dump(mode="json")}
            await self.database.write(turns.finish, message, turn.holder, outcome, None, [])
        return reply

    def _handoff(self, turn: Turn, message: Message, answer: Answer) -> Handoff:
        brief = {
            "cause": answer.handoff,
            "request": self.workspace.masker.text(message.request.get("text", "")),
            "failures": turn.failures,
            "error": answer.error and answer.error.model_dump(),
            "writes": [write.model_dump() for write in turn.writes.values()],
        }
        return Handoff(turn.id, turn.conversation, turn.user.id, brief)


def _failure(turn: Turn, phrase: str, code: str, message: str) -> Answer:
    return Answer(turn.say(phrase, trace=turn.id), "failed", error=Error(code=code, message=message))


def _transcript(turn: Turn, message: Message, answer: Answer, reply: Reply) -> Json:
    request = message.request
    said = request.get("text") or ("yes" if request["approve"] else "no")
    transcript = answer.transcript or {"messages": [{"role": "user", "content": said}]}
    closing = transcript.get("closing", {}) | {"role": "assistant", "content": without_markers(reply.text)}
    return transcript | {"closing": closing, "untrusted": turn.untrusted, "local_only": turn.local_only}


def _store(
    connection: Connection, message: Message, turn: Turn, outcome: Json, state: Json | None, handoff: Handoff | None
) -> None:
    turns.finish(connection, message, turn.holder, outcome, state, turn.audit)
    if handoff:
        handoffs.add(connection, handoff)
