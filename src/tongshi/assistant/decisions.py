"""Turns that decide a card, by its id or by a typed word, and what goes on afterwards."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from tongshi import marks
from tongshi.agent.loop import Agent, model_failed
from tongshi.assistant.conversation import Conversation, Transcripts
from tongshi.flows.runner import Flows, Run
from tongshi.perceive.commands import Decision
from tongshi.reply import Route, Step
from tongshi.respond import Answer, RouteEvent
from tongshi.respond.outcomes import Outcomes
from tongshi.store import cards, writes
from tongshi.store.cards import Card
from tongshi.store.database import Database
from tongshi.store.writes import WriteRecord
from tongshi.tools.gate import Gate
from tongshi.tools.tool import Failure
from tongshi.tracing import Turn


def concerns_a_card(typed: Decision, state: Conversation) -> bool:
    """Otherwise the word is an ordinary message, such as a yes to the model while an approver takes their time."""
    just_discussed = state.last_card and state.last_reply in {"card", "statement"} and typed.approve is not None
    return bool(state.shown or just_discussed or (typed.number and state.open_cards))


@dataclass(frozen=True)
class Decisions:
    database: Database
    gate: Gate
    outcomes: Outcomes
    flows: Flows
    agent: Agent | None

    async def decide(
        self, turn: Turn, card: Card, approve: bool, by: str, state: Conversation, past: Transcripts
    ) -> AsyncIterator[RouteEvent]:
        turn.language, state.last_card = card.language, card.id
        if not card.is_open or (approve and by != card.waits_for):
            yield await self.fate(turn, card)
            return
        turn.marks.update(card.marks)
        yield Step(kind="tool", name=card.tool)
        outcome = await self.gate.decide(turn, card, approve, by)
        ending = self.outcomes.stopped_by(turn, card.tool, outcome, _route(card))
        if isinstance(outcome, Card) and outcome.state == "spent":
            yield await self.fate(turn, outcome)
        elif isinstance(outcome, Failure) or (isinstance(outcome, Card) and outcome.is_open):
            yield ending
        elif card.resume:
            async for step in self.flows.advance(turn, Run.restore(card.resume), outcome):
                yield step
        elif self.agent:
            done = isinstance(outcome, WriteRecord) and outcome.state == "done"
            async for event in self.agent.resume(turn, card, outcome, ending, past, go_on=done):
                if isinstance(event, Answer) and model_failed(event) and not event.text:
                    event.status, event.error = "answered", None  # the write is done, and code says so
                yield event
        else:
            yield ending

    async def typed(
        self, turn: Turn, typed: Decision, sent_at: float, last_card: str | None, state: Conversation, past: Transcripts
    ) -> AsyncIterator[RouteEvent]:
        """A typed word decides only where there is no doubt about the card. Otherwise the cards are shown again."""
        known = [await self.database.read(cards.get, card_id) for card_id in {*state.open_cards, last_card} if card_id]
        here = [
            c for c in known if c and c.conversation_id == turn.conversation_id and marks.open_to(turn.asker, c.marks)
        ]
        here.sort(key=lambda card: card.number)
        live = [card for card in here if card.is_open]
        mine = [card for card in live if card.waits_for == turn.user.id]
        meant = [card for card in live if card.number == typed.number] if typed.number else mine
        if not meant and not typed.number:
            meant = [card for card in live if card.id == last_card]  # with its approver; the asker may withdraw it
        # A message sent before the card was shown cannot be an answer to it.
        seen = len(meant) == 1 and (meant[0] not in mine or (state.shown.get(meant[0].id) or sent_at) < sent_at)
        clear = state.last_reply in {"card", "statement"} or (state.last_reply == "model" and typed.explicit)
        clear = clear and all(last_card in {None, card.id} for card in meant)  # not after talk of another card
        if seen and typed.approve is not None and (clear or typed.number):
            async for event in self.decide(turn, meant[0], typed.approve, turn.user.id, state, past):
                yield event
        elif mine:
            yield Answer("", "needs_confirmation", cards=mine)
        elif here:
            state.last_card = here[-1].id
            yield await self.fate(turn, here[-1])
        else:
            yield Answer(turn.say("card.none"), "no_answer")

    async def fate(self, turn: Turn, card: Card) -> Answer:
        """What became of a card, changing nothing that was asked for."""
        turn.marks.update(card.marks)
        answer = self.outcomes.stopped_by(turn, card.tool, card, _route(card))
        if card.write_id and (record := await self.database.read(writes.get, card.write_id)):
            written = self.outcomes.stopped_by(turn, card.tool, await self.gate.writes.follow_up(turn, record), None)
            answer.status, answer.error = written.status, written.error
        return answer


def _route(card: Card) -> Route:
    return "flow" if card.resume else "agent"
