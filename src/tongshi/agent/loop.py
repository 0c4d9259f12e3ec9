"""The model proposes calls, the gate decides, and the results go back until the model answers."""

import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import aclosing
from importlib.resources import files
from typing import Any

from tongshi import templates
from tongshi.agent.transcript import Transcript, fitting, observation, recall
from tongshi.jsontext import Json, dumps, loads
from tongshi.knowledge.library import Hit
from tongshi.models import ChatModel, Completion, ModelError, ToolCall
from tongshi.reply import Error, Step, Text
from tongshi.respond import Answer, RouteEvent
from tongshi.respond.outcomes import Outcomes
from tongshi.respond.wording import Wording
from tongshi.store.cards import Card
from tongshi.store.writes import WriteRecord
from tongshi.tools.gate import Gate
from tongshi.tools.tool import Call, Failure, Outcome
from tongshi.tracing import Turn
from tongshi.workspace.loader import Workspace

_FAILURES_BEFORE_HANDOFF = 3
_MOST_CALLS_A_STEP = 20
# The rest of the turn's time is kept for answering without the model.
_MODEL_SHARE = 0.9


class Agent:
    def __init__(self, workspace: Workspace, model: ChatModel, gate: Gate, outcomes: Outcomes) -> None:
        self.model = model
        self._gate, self._outcomes = gate, outcomes
        self._limits, self._masker = workspace.settings.limits, workspace.masker
        self._prompt = files(__package__).joinpath("prompt.md").read_text(encoding="utf-8")

    def answer(
        self, turn: Turn, text: str, passages: list[Hit], past: list[tuple[str, Json]]
    ) -> AsyncIterator[RouteEvent]:
        turn.marks.update(*(hit.marks for hit in passages))
        own = Transcript([{"role": "user", "content": text}])
        return self._loop(turn, own, list(recall(past, turn.asker, self.model.local).values()), passages)

    async def resume(
        self, turn: Turn, card: Card, outcome: Outcome, ending: Answer, past: list[tuple[str, Json]], go_on: bool
    ) -> AsyncIterator[RouteEvent]:
        """Puts a decided call's result in its place. The model goes on once the last of its calls is done."""
        earlier = recall(past, turn.asker, self.model.local)
        asked_in = next((turn_id for turn_id, t in reversed(earlier.items()) if card.id in t.pending), None)
        if asked_in is None:
            yield ending
            return
        own = earlier.pop(asked_in)
        own.replaces, own.closing = asked_in, {}
        turn.marks.update(own.marks)
        own.messages[own.pending.pop(card.id)]["content"] = self._observation(card.tool, outcome)
        if go_on and not own.pending:
            async for event in self._loop(turn, own, list(earlier.values()), []):
                yield event
        else:
            ending.transcript = vars(own)
            yield ending

    async def _loop(
        self, turn: Turn, own: Transcript, earlier: list[Transcript], passages: list[Hit]
    ) -> AsyncIterator[RouteEvent]:
        context = self._context(turn, fitting(earlier), passages)
        wording, failures = Wording(passages), Counter[str]()
        ending, tried_a_write = None, False
        for _ in range(self._limits.steps):
            yield Step(kind="model", name=self.model.name)
            completion = Completion()
            try:
                async for piece in self._ask_model(turn, context + own.messages):
                    if isinstance(piece, Completion):
                        completion = piece
                    elif shown := wording.add(piece):
                        yield Text(text=shown)
            except ModelError as error:
                ending = Answer("", "failed", error=Error(code=error.code, message=self._masker.text(str(error))))
                break
            if not completion.calls:
                if shown := wording.finish():
                    yield Text(text=shown)
                own.closing = dict(completion.provider_fields)
                turn.caveats += [turn.say("model.cut_off")] if completion.cut_off else []
                empty = Error(code=ModelError.code, message="The model gave an empty answer. Check its server.")
                ending = Answer("", "answered") if wording.text else Answer("", "failed", error=empty)
                break
            wording.discard()
            calls = completion.calls[:_MOST_CALLS_A_STEP]
            own.messages.append(_assistant_message(completion, calls))
            outcomes: list[tuple[str, Outcome]] = []
            for call in calls:
                yield Step(kind="tool", name=call.name[:100])
                outcomes.append((call.name, await self._run(turn, own, call, completion)))
            tried_a_write |= any(self._is_write(name) for name, _ in outcomes)
            if ending := self._ending(turn, outcomes, failures):
                break
        if ending is None:
            limit = Error(code="step_limit", message="The model used every step. Raise limits.steps if it needs more.")
            ending = Answer(turn.say("model.steps", steps=self._limits.steps), "failed", error=limit)
        if tried_a_write and not turn.writes and not own.pending:
            turn.caveats.append(turn.say("write.none"))
        ending.text = "\n\n".join(filter(None, [wording.text, ending.text]))
        ending.route, ending.citations, ending.transcript = "agent", wording.citations, vars(own)
        yield ending

    def _context(self, turn: Turn, earlier: list[Transcript], passages: list[Hit]) -> list[Json]:
        # The marks pass on to this turn, since what the model now says may repeat what it read then.
        turn.marks.update(*(transcript.marks for transcript in earlier))
        facts = {"now": f"{turn.now:%A %Y-%m-%d %H:%M %z}", "user": turn.user.facts, "passages": passages}
        messages: list[Json] = [{"role": "system", "content": templates.render(self._prompt, facts).strip()}]
        for transcript in earlier:
            messages += [*transcript.messages, transcript.closing]
        return messages

    async def _ask_model(self, turn: Turn, messages: list[Json]) -> AsyncIterator[str | Completion]:
        began, outcome = time.perf_counter(), "failed"
        detail: Json = {}
        seconds = self._limits.turn_seconds * _MODEL_SHARE - (began - turn.began)
        turn.usage.model_calls += 1
        try:
            async with aclosing(self.model.stream(messages, self._gate.registry.offer(turn.user), seconds)) as pieces:
                async for piece in pieces:
                    if isinstance(piece, Completion):
                        turn.usage.input_tokens += piece.input_tokens
                        turn.usage.output_tokens += piece.output_tokens
                        outcome = "calls" if piece.calls else "answer"
                        detail = {"input_tokens": piece.input_tokens, "output_tokens": piece.output_tokens}
                    yield piece
        finally:
            turn.trace("model", self.model.name, began, outcome, **detail)

    async def _run(self, turn: Turn, own: Transcript, call: ToolCall, completion: Completion) -> Outcome:
        reason = completion.content.rpartition("</think>")[2]
        outcome = await self._gate.call(turn, Call(call.name, _arguments(call, completion), reason, "model"))
        if isinstance(outcome, Card):
            own.pending[outcome.id] = len(own.messages)
        own.messages.append({"role": "tool", "tool_call_id": call.id, "content": self._observation(call.name, outcome)})
        return outcome

    def _ending(self, turn: Turn, outcomes: list[tuple[str, Outcome]], failures: Counter[str]) -> Answer | None:
        """A write that is not done ends the loop, so that the model gets no chance to word it as if it were."""
        stops = [
            self._outcomes.stopped_by(turn, name, outcome, "agent")
            for name, outcome in outcomes
            if isinstance(outcome, Card) or (isinstance(outcome, WriteRecord) and outcome.state != "done")
        ]
        if stops:
            ending = next((stop for stop in stops if stop.cards), stops[0])
            ending.text = "\n".join(dict.fromkeys(stop.text for stop in stops if stop.text))
            ending.cards = list({card.id: card for stop in stops for card in stop.cards}.values())
            return ending
        # "Not found" is an answer, and one step counts once however many calls it makes.
        failed = {name: o for name, o in outcomes if isinstance(o, Failure) and o.code != "not_found"}
        failures.update(failed.keys())
        for name, failure in failed.items():
            if failures[name] >= _FAILURES_BEFORE_HANDOFF:
                error = Error(code=failure.code, message=failure.message)
                return Answer(turn.say("model.failures"), "handed_off", error=error, handoff="repeated_failure")
        return None

    def _is_write(self, name: str) -> bool:
        tool = self._gate.registry.tools.get(name)
        return tool is None or tool.spec.writes

    def _observation(self, name: str, outcome: Outcome) -> str:
        tool = self._gate.registry.tools.get(name)
        return observation(outcome, tool.spec.keep if tool else None)


def model_failed(answer: Answer) -> bool:
    return answer.error is not None and answer.error.code == ModelError.code


def _arguments(call: ToolCall, completion: Completion) -> Any:
    """What is not valid JSON is passed on as text, which the gate refuses. Nothing cut off is ever completed."""
    try:
        return loads(call.arguments.strip() or ("" if completion.cut_off else "{}"))
    except ValueError:
        return call.arguments


def _assistant_message(completion: Completion, calls: list[ToolCall]) -> Json:
    def function(call: ToolCall) -> Json:
        # Some servers refuse a history whose arguments are not a JSON object.
        arguments = _arguments(call, completion)
        return {"name": call.name, "arguments": dumps(arguments if isinstance(arguments, dict) else {})}

    listed = [{"id": call.id, "type": "function", "function": function(call)} for call in calls]
    return {"role": "assistant", "content": completion.content, "tool_calls": listed, **completion.provider_fields}
