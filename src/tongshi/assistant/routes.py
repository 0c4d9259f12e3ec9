"""Where a message goes: to a card, a flow, the agent or the documents."""

import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from tongshi.agent.loop import Agent
from tongshi.flows.runner import Flows, Run
from tongshi.jsontext import Json
from tongshi.knowledge.library import Hit, Library
from tongshi.language.text import Language, normalise
from tongshi.models import ModelError
from tongshi.perceive import commands
from tongshi.perceive.routing import Router
from tongshi.reply import Route, Step
from tongshi.respond import Answer, RouteEvent
from tongshi.respond.outcomes import Outcomes
from tongshi.respond.quotes import quote
from tongshi.store import cards, writes
from tongshi.store.cards import Card
from tongshi.store.database import Database
from tongshi.store.turns import Message
from tongshi.store.writes import WriteRecord
from tongshi.tools.gate import Gate
from tongshi.tools.tool import Failure
from tongshi.tracing import Turn
from tongshi.workspace.flows import FlowSpec

_PASSAGES = 3
# A model can judge a passage that shares few words with the question, so it gets weaker hits than are quoted.
_WORTH_SHOWING_A_MODEL = 0.15
_LONGEST_STRAY_ANSWER = 8

Transcripts = list[tuple[str, Json]]


@dataclass
class Conversation:
    """What one turn leaves for the next."""

    language: Language | None = None
    flow: Json | None = None  # waiting for an answer
    open_cards: list[str] = field(default_factory=list)
    last_card: str | None = None  # that the latest reply was about
    asked: bool = False  # the latest reply put a question of its own, which a "yes" might be answering


@dataclass(frozen=True)
class Routes:
    database: Database
    gate: Gate
    outcomes: Outcomes
    router: Router
    flows: Flows
    library: Library
    agent: Agent | None

    async def message(
        self, turn: Turn, message: Message, state: Conversation, past: Transcripts
    ) -> AsyncIterator[RouteEvent]:
        began, text = time.perf_counter(), message.request["text"]
        plain = normalise(text)
        routing, decision = self.router.route(plain), commands.decision(plain)
        turn.trace(
            "route",
            routing.flow.name if routing.flow else "",
            began,
            "flow" if routing.flow else "none",
            why=routing.reason,
        )
        waiting, last_card = self.flows.waiting(turn, state.flow), state.last_card
        state.last_card = None

        events: AsyncIterator[RouteEvent] | Answer
        if commands.wants_a_person(plain) and not routing.flow:
            events = Answer("", "handed_off", handoff="asked_for_a_person")
        elif waiting and state.asked and commands.gives_up(plain):
            state.flow, events = None, Answer(turn.say("flow.cancelled"), "answered", "flow")
        elif waiting and self._is_answer(turn, waiting, text, routing.flow, state):
            state.flow, events = None, self.flows.advance(turn, waiting)
        elif decision and (state.open_cards or (last_card and decision.approve is not None and not state.asked)):
            events = self._typed(turn, message, decision, last_card, state, past)
        elif routing.flow:
            state.flow, events = None, self.flows.advance(turn, self.flows.start(turn, routing.flow, text))
        elif waiting and state.asked and len(plain) <= _LONGEST_STRAY_ANSWER and not plain.endswith(("?", "吗")):
            events = self._ask_again(turn, waiting)
        elif self.agent:
            events = self._agent(turn, self.agent, text, past)
        elif decision and decision.approve is not None:
            events = Answer(turn.say("card.none"), "no_answer")
        elif routing.several_requests:
            events = Answer(turn.say("one_at_a_time"), "needs_input")
        else:
            events = self._knowledge(turn, text, waiting if state.asked else None)
        if isinstance(events, Answer):
            yield events
        else:
            async for event in events:
                yield event

    async def decision(
        self, turn: Turn, card: Card, approve: bool, by: str, state: Conversation, past: Transcripts
    ) -> AsyncIterator[RouteEvent]:
        turn.language, state.last_card = card.language, card.id
        turn.inherit(card)
        route: Route = "flow" if card.resume else "agent"
        outcome: Failure | Card | WriteRecord
        if card.is_open and (by == card.waits_for or not approve):
            yield Step(kind="tool", name=card.tool)
            outcome = await self.gate.decide(turn, card, approve, by)
        elif card.turn_id == turn.id and (record := await self._write_of(card)):  # this turn is running again
            outcome = await self.gate.writes.follow_up(turn, record, wait=True)
        else:
            outcome = card
        if isinstance(outcome, Card) and outcome.state == "spent":
            yield await self.fate(turn, outcome)
        elif isinstance(outcome, Failure) or (isinstance(outcome, Card) and outcome.is_open):
            yield self.outcomes.stopped_by(turn, card.tool, outcome, route)
        elif card.resume and (outcome is not card or card.turn_id == turn.id):
            async for step in self.flows.advance(turn, Run.restore(card.resume), outcome):
                yield step
        elif self.agent:
            ending = self.outcomes.stopped_by(turn, card.tool, outcome, route)
            done = isinstance(outcome, WriteRecord) and outcome.state == "done" and not turn.recovered
            async for event in self.agent.resume(turn, card, outcome, ending, past, go_on=done):
                if isinstance(event, Answer) and _model_failed(event) and not event.text:
                    event.status, event.error = "answered", None  # the write is done, and code says so
                yield event
        else:
            yield self.outcomes.stopped_by(turn, card.tool, outcome, route)

    async def fate(self, turn: Turn, card: Card) -> Answer:
        """What became of a card, changing nothing that was asked for."""
        route: Route = "flow" if card.resume else "agent"
        answer = self.outcomes.stopped_by(turn, card.tool, card, route)
        if record := await self._write_of(card):
            written = self.outcomes.stopped_by(turn, card.tool, await self.gate.writes.follow_up(turn, record), route)
            answer.status, answer.error = written.status, written.error
        return answer

    async def _write_of(self, card: Card) -> WriteRecord | None:
        return await self.database.read(writes.get, card.write_id) if card.write_id else None

    def _is_answer(self, turn: Turn, waiting: Run, text: str, flow: FlowSpec | None, state: Conversation) -> bool:
        """After a side question, free text is no longer taken for the answer; a value that fits still is."""
        slot = waiting.flow.slots.get(waiting.asking or "")
        takes_anything = slot and not (slot.pattern or slot.choices) and slot.type in {"text", "person"}
        if (flow and flow.name != waiting.flow.name) or (takes_anything and not state.asked):
            return False
        return self.flows.take_answer(turn, waiting, text)

    async def _typed(
        self,
        turn: Turn,
        message: Message,
        typed: commands.Decision,
        last_card: str | None,
        state: Conversation,
        past: Transcripts,
    ) -> AsyncIterator[RouteEvent]:
        """A typed yes or no decides only where there is no doubt about the card. Otherwise the cards are shown."""
        known = [await self.database.read(cards.get, card_id) for card_id in {*state.open_cards, last_card} if card_id]
        here = sorted((c for c in known if c and c.conversation_id == turn.conversation_id), key=lambda c: c.number)
        # One that this very turn decided, before its process died, is taken up again.
        live = [card for card in here if card.is_open or card.turn_id == turn.id]
        mine = [card for card in live if card.waits_for == turn.user.id] or live
        meant = [card for card in live if card.number == typed.number] if typed.number else mine
        # A message sent before the card was shown cannot be an answer to it.
        seen = len(meant) == 1 and meant[0].shown_at < message.created_at
        if seen and typed.approve is not None and (typed.number or not state.asked):
            async for event in self.decision(turn, meant[0], typed.approve, turn.user.id, state, past):
                yield event
        elif shown := [card for card in mine if card.is_open and card.waits_for == turn.user.id]:
            yield Answer("", "needs_confirmation", cards=shown)
        elif here:
            state.last_card = here[-1].id
            turn.inherit(here[-1])
            yield await self.fate(turn, here[-1])
        else:
            yield Answer(turn.say("card.none"), "no_answer")

    async def _ask_again(self, turn: Turn, waiting: Run) -> AsyncIterator[RouteEvent]:
        async for event in self.flows.advance(turn, waiting):
            if isinstance(event, Answer):
                event.text = turn.say("sentences", first=turn.say("flow.again"), second=event.text)
            yield event

    async def _search(self, turn: Turn, text: str, for_outside_model: bool = False) -> list[Hit]:
        began = time.perf_counter()
        hits = await self.library.search(text, turn.user, _PASSAGES, for_outside_model)
        found = [
            {"document": h.passage.document, "section": h.passage.section, "coverage": round(h.coverage, 2)}
            for h in hits
        ]
        turn.trace("knowledge", "search", began, "hits" if hits else "none", hits=found)
        return hits

    async def _knowledge(self, turn: Turn, text: str, waiting: Run | None) -> AsyncIterator[RouteEvent]:
        yield Step(kind="knowledge", name="search")
        answer = quote(turn, await self._search(turn, text))
        if waiting and answer.status == "no_answer":
            async for event in self._ask_again(turn, waiting):
                yield event
        else:
            yield answer

    async def _agent(self, turn: Turn, agent: Agent, text: str, past: Transcripts) -> AsyncIterator[RouteEvent]:
        yield Step(kind="knowledge", name="search")
        hits = await self._search(turn, text, for_outside_model=not agent.model.local)
        async for event in agent.answer(turn, text, [h for h in hits if h.coverage >= _WORTH_SHOWING_A_MODEL], past):
            if isinstance(event, Answer) and _model_failed(event):
                quoted = None if event.text or turn.writes else quote(turn, await self._search(turn, text))
                if quoted and quoted.citations:
                    turn.caveats.append(turn.say("model.quoting"))
                    event = quoted
                else:
                    turn.caveats.append(turn.say("model.down"))
            yield event


def _model_failed(answer: Answer) -> bool:
    return answer.error is not None and answer.error.code == ModelError.code
