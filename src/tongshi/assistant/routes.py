"""Where a message goes: to a card, a flow, the agent or the documents."""

import time
from collections.abc import AsyncIterator
from dataclasses import dataclass

from tongshi.agent.loop import Agent, model_failed
from tongshi.assistant.conversation import Conversation, Transcripts
from tongshi.assistant.decisions import Decisions, concerns_a_card
from tongshi.flows.runner import Flows, Run
from tongshi.knowledge.library import Hit, Library
from tongshi.language.text import normalise
from tongshi.perceive import commands
from tongshi.perceive.routing import Router, asks_or_negates
from tongshi.reply import Step
from tongshi.respond import Answer, RouteEvent
from tongshi.respond.quotes import quote
from tongshi.store.handoffs import HALF_WAY
from tongshi.store.turns import Message
from tongshi.tracing import Turn
from tongshi.workspace.flows import FlowSpec

_PASSAGES = 3
# A model can judge a passage that shares few words with the question, so it gets weaker hits than are quoted.
_WORTH_SHOWING_A_MODEL = 0.15
_LONGEST_STRAY_ANSWER = 8


@dataclass(frozen=True)
class Routes:
    decisions: Decisions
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
        flow = routing.flow
        turn.trace("route", flow.name if flow else "", began, "flow" if flow else "none", why=routing.reason)
        waiting, last_card = self.flows.waiting(turn, state.flow), state.last_card
        asking = waiting if state.last_reply == "slot" else None
        for_card = decision if decision and concerns_a_card(decision, state) else None
        only_for_card = for_card and (for_card.number or not asking)  # otherwise a "yes" may be the slot's value
        state.last_card, half_done = None, bool(state.flow and state.flow["wrote"])

        events: AsyncIterator[RouteEvent] | Answer
        if commands.wants_a_person(plain) and not flow:
            events = Answer("", "handed_off", handoff="asked_for_a_person")
        elif commands.gives_up(plain) and (asking or (waiting and not for_card and state.last_reply != "question")):
            state.flow, events = None, Answer(turn.say("flow.cancelled"), "answered", "flow")
        elif (
            waiting and not only_for_card and self._is_answer(turn, waiting, text, flow, just_asked=asking is not None)
        ):
            state.flow, events, half_done = None, self.flows.advance(turn, waiting), False
        elif for_card:
            events = self.decisions.typed(turn, for_card, message.created_at, last_card, state, past)
        elif flow:
            state.flow, events = None, self.flows.advance(turn, self.flows.start(turn, flow, text, asking))
        elif asking and len(plain) <= _LONGEST_STRAY_ANSWER and not plain.endswith(("?", "吗")):
            events = self._ask_again(turn, asking)
        elif self.agent:
            events = self._agent(turn, self.agent, text, past)
        elif decision and decision.approve is not None:
            events = Answer(turn.say("card.none"), "no_answer")
        elif routing.several_requests:
            events = Answer(turn.say("one_at_a_time"), "needs_input")
        else:
            events = self._knowledge(turn, text, asking)
        async for event in _only(events) if isinstance(events, Answer) else events:
            if isinstance(event, Answer) and half_done and state.flow is None:
                event.handoff = event.handoff or HALF_WAY  # a flow that had written was dropped
            yield event

    def _is_answer(self, turn: Turn, waiting: Run, text: str, flow: FlowSpec | None, just_asked: bool) -> bool:
        """A value inside a question or a refusal is no answer, and a request made anew starts its flow anew."""
        slot = waiting.flow.slots.get(waiting.asking or "")
        if slot and slot.type == "text" and not (slot.pattern or slot.choices):
            answers = just_asked and (flow is None or flow.name == waiting.flow.name)
        else:
            answers = flow is None and not asks_or_negates(normalise(text))
            answers = answers and (just_asked or not slot or slot.type != "person")  # any short text could be a name
        return answers and self.flows.take_answer(turn, waiting, text)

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
            if isinstance(event, Answer) and model_failed(event):
                quoted = None if event.text or turn.writes else quote(turn, await self._search(turn, text))
                if quoted and quoted.citations:
                    turn.caveats.append(turn.say("model.quoting"))
                    event = quoted
                else:
                    turn.caveats.append(turn.say("model.down"))
            yield event


async def _only(answer: Answer) -> AsyncIterator[RouteEvent]:
    yield answer
