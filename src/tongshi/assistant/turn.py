"""One turn, from a stored message to its stored reply."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from dataclasses import asdict, dataclass, replace

from sqlalchemy import Connection

from tongshi import marks
from tongshi.assistant.conversation import Conversation
from tongshi.assistant.routes import Routes
from tongshi.errors import StoreError
from tongshi.flows.runner import Run
from tongshi.jsontext import Json
from tongshi.language.text import language_of
from tongshi.people import Asker
from tongshi.perceive import commands
from tongshi.privacy import without_secrets
from tongshi.reply import Confirmation, Error, Event, Reply, Text
from tongshi.respond import Answer, RouteEvent
from tongshi.respond.outcomes import Outcomes
from tongshi.respond.wording import without_markers
from tongshi.store import cards, handoffs, turns, writes
from tongshi.store.cards import Card
from tongshi.store.database import Database
from tongshi.store.handoffs import Handoff
from tongshi.store.leases import LeaseLost
from tongshi.store.turns import Message, Past
from tongshi.store.writes import WriteRecord
from tongshi.tools.gate import Gate
from tongshi.tracing import Turn
from tongshi.workspace.loader import Workspace

logger = logging.getLogger("tongshi")
_MOST_ATTEMPTS = 3


@dataclass(frozen=True)
class Turns:
    workspace: Workspace
    database: Database
    gate: Gate
    outcomes: Outcomes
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
        tool = self.gate.registry.tools.get(card.tool)
        return Confirmation(
            id=card.id,
            tool=card.tool,
            arguments=without_secrets(card.arguments, tool.spec.unmasked if tool else ()),
            summary=card.summary,
            approver=card.waits_for,
            expires_at=self.workspace.local_time(card.expires_at),
        )

    def reply(self, turn: Turn, answer: Answer, open_cards: list[Card]) -> Reply:
        return Reply(
            text=self.outcomes.full_text(turn, answer, open_cards),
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
        return Turn(message.id, asker, request["conversation"], language, now, holder)

    async def _route(self, turn: Turn, message: Message, state: Conversation, past: Past) -> AsyncIterator[RouteEvent]:
        request = message.request
        # A turn that wrote before its process died never starts over: its reads would now see its own writes, and a
        # model might ask for the same thing in other words. A flow goes on from its last write, and the rest stop.
        recovered = message.attempts > 1
        made = await self._earlier_writes(turn) if recovered else []
        run = _resumable(turn, made[-1]) if made else None
        if (recovered and not self._still_wanted(message)) or (made and not run):
            yield _failure(turn, "turn.interrupted", "interrupted", "Send the message again if it still applies.")
            return
        events: AsyncIterator[RouteEvent]
        if run:
            state.flow = state.flow if made[0].confirmers else None
            events = self.routes.flows.advance(turn, run, made[-1])
        elif "text" in request:
            events = self.routes.message(turn, message, state, past.transcripts)
        else:
            card = await self.database.read(cards.get, request["card"])
            assert card is not None  # cards are never deleted
            events = self.routes.decisions.decide(
                turn, card, request["approve"], request["by"], state, past.transcripts
            )
        async for event in events:
            yield event

    async def _earlier_writes(self, turn: Turn) -> list[WriteRecord]:
        made = await self.database.read(writes.of_turn, turn.id)
        return [await self.gate.writes.follow_up(turn, record, wait=True) for record in made]

    def _still_wanted(self, message: Message) -> bool:
        recent = time.time() - message.created_at < self.workspace.settings.limits.confirmation_seconds
        employed = self.workspace.directory.get(message.user_id) is not None
        return recent and employed and message.attempts <= _MOST_ATTEMPTS

    async def _finish(self, turn: Turn, message: Message, answer: Answer, state: Conversation, before: Json) -> Reply:
        may_have_cards = state.open_cards or answer.cards or answer.error or message.attempts > 1
        open_cards = await self.database.read(cards.open_in, turn.conversation_id) if may_have_cards else []
        visible = [card for card in open_cards if marks.open_to(turn.asker, card.marks)]
        mine = [card for card in visible if card.waits_for == card.user_id]
        if state.last_card and mine and answer.status == "answered" and not answer.cards:
            answer.cards, answer.status = mine, "needs_confirmation"  # one is decided; on to the others
        answer.cards += [
            card for card in mine if card.turn_id == turn.id and card.id not in state.shown and card not in answer.cards
        ]
        reply = self.reply(turn, answer, visible)
        turn.marks.update(mark for card in answer.cards for mark in card.marks)

        state.language = turn.language
        state.note(answer, open_cards, own_turn=message.request.get("by", turn.user.id) == turn.user.id)
        after = asdict(state)
        # A reply lists the conversation's open cards, so it is no more open than they are.
        stored_marks = sorted(turn.marks.union(*(card.marks for card in visible)))
        outcome: Json = {"reply": reply.model_dump(mode="json"), "trace": turn.spans, "marks": stored_marks}
        outcome["transcript"] = _transcript(turn, message, answer, reply) if self.routes.agent else None
        handoff = self._handoff(turn, message, answer) if answer.handoff else None
        try:
            await self.database.write(_store, message, turn, outcome, None if after == before else after, handoff)
        except StoreError as error:
            # What was read without an audit row is not shown. Closing the turn keeps it from running again later.
            failed = replace(_failure(turn, "turn.error", error.code, str(error)), handoff=None)
            reply = self.reply(turn, failed, [])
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


def _resumable(turn: Turn, last_write: WriteRecord) -> Run | None:
    """The flow that made this write, if the asker still has the rights it ran with."""
    run = Run.restore(last_write.resume) if last_write.resume else None
    return run if run and run.rights == turn.user.rights else None


def _failure(turn: Turn, phrase: str, code: str, message: str) -> Answer:
    """A turn that breaks off after a write may have left its work half done, so a person takes it up."""
    handoff = code if turn.writes else None
    return Answer(turn.say(phrase, trace=turn.id), "failed", error=Error(code=code, message=message), handoff=handoff)


def _transcript(turn: Turn, message: Message, answer: Answer, reply: Reply) -> Json:
    request = message.request
    said = request.get("text") or ("yes" if request["approve"] else "no")
    transcript = answer.transcript or {"messages": [{"role": "user", "content": said}]}
    text = without_markers(reply.text) if reply.citations and answer.transcript else reply.text
    for card in answer.cards:  # a card shows bound and unmasked values, which are not for a model
        text = text.replace(card.summary, f"({card.tool} awaits confirmation)")
    closing = transcript.get("closing", {}) | {"role": "assistant", "content": text}
    return transcript | {"closing": closing, "marks": sorted(turn.marks)}


def _store(
    connection: Connection, message: Message, turn: Turn, outcome: Json, state: Json | None, handoff: Handoff | None
) -> None:
    turns.finish(connection, message, turn.holder, outcome, state, turn.audit)
    if handoff:
        handoffs.add(connection, handoff)
