"""Runs a flow until it ends or must wait for a person. A waiting flow is data, and keeps its own definition."""

import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from typing import Any

from tongshi import templates
from tongshi.flows.slots import UNCLEAR, candidates
from tongshi.jsontext import Json
from tongshi.language.phrases import Localised, localised
from tongshi.language.text import Language, normalise
from tongshi.marks import open_to
from tongshi.perceive import commands
from tongshi.perceive.names import Names
from tongshi.reply import Error, Step
from tongshi.respond import Answer
from tongshi.respond.outcomes import Outcomes
from tongshi.store.handoffs import HALF_WAY
from tongshi.store.writes import WriteRecord
from tongshi.tools.gate import Gate
from tongshi.tools.tool import Call, Outcome, Result
from tongshi.tracing import Turn
from tongshi.workspace.flows import Choose, FlowSpec, FlowStep

# After this, a message is taken as a new request and not as the answer to an old question.
WAIT_SECONDS = 3600
MAX_ITEMS = 100
_MOST_OPTIONS = 10


@dataclass
class Run:
    flow: FlowSpec
    language: Language
    rights: str
    values: Json
    step: int = 0
    results: list[Any] = field(default_factory=list)  # of the current step's calls so far
    asking: str | None = None  # a slot
    unclear: list[str] = field(default_factory=list)  # slots to ask for even if they are optional
    options: list[tuple[str, Any]] = field(default_factory=list)
    wrote: bool = False
    marks: list[str] = field(default_factory=list)
    since: float = 0

    def stored(self, turn: Turn) -> Json:
        flow = self.flow.model_dump(exclude_defaults=True)
        return vars(self) | {"flow": flow, "marks": sorted(turn.marks), "since": time.time()}

    @classmethod
    def restore(cls, stored: Json) -> "Run":
        return replace(cls(**stored), flow=FlowSpec.model_validate(stored["flow"]))


class Flows:
    def __init__(self, gate: Gate, outcomes: Outcomes, names: Names) -> None:
        self._gate, self._outcomes, self._names = gate, outcomes, names

    def start(self, turn: Turn, flow: FlowSpec, message: str, asking: Run | None) -> Run:
        """If the same flow had just asked something, the slots that this message does not give keep their values."""
        run = Run(flow, turn.language, turn.user.rights, {"message": message})
        self._fill(turn, run, message)
        if asking and asking.asking and asking.flow == flow:
            kept = (flow.slots.keys() & asking.values.keys()) - set(run.unclear)
            run.values = {name: asking.values[name] for name in kept} | run.values
        return run

    def waiting(self, turn: Turn, stored: Json | None) -> Run | None:
        """What a flow read under other rights is not carried on."""
        fresh = stored and stored["rights"] == turn.user.rights and time.time() - stored["since"] < WAIT_SECONDS
        return Run.restore(stored) if stored and fresh and open_to(turn.asker, stored["marks"]) else None

    def take_answer(self, turn: Turn, run: Run, message: str) -> bool:
        """Whether the message answers what the flow asked. If so, the run now holds that answer."""
        if run.asking:
            if answered := self._take(turn, run, run.asking, message, answering=True):
                self._fill(turn, run, message)
            return answered
        picked = commands.choice(normalise(message), [normalise(label) for label, _ in run.options])
        if picked is not None:
            _finish_step(run, run.options[picked][1])
        return picked is not None

    async def advance(self, turn: Turn, run: Run, decided: Outcome | None = None) -> AsyncIterator[Step | Answer]:
        """`decided` is the outcome of the write at which the flow had stopped, for a card or a crash."""
        turn.language = run.language
        turn.marks.update(run.marks)
        yield Step(kind="flow", name=run.flow.name)
        try:
            async for event in self._steps(turn, run, decided):
                if isinstance(event, Answer) and _is_half_done(run, event):
                    event.status, event.handoff = "handed_off", HALF_WAY
                yield event
        except templates.TemplateError as error:
            at_reply = run.step == len(run.flow.steps)
            place = "reply" if at_reply else f"step {run.step + 1}"
            fault = Error(code=error.code, message=f"Flow {run.flow.name}, {place}: {error}")
            if run.wrote and at_reply:
                yield Answer("", "answered", "flow", error=fault)  # all was done, and code says so in its own words
            else:
                yield Answer(
                    turn.say("flow.broken"), "failed", "flow", error=fault, handoff=HALF_WAY if run.wrote else None
                )

    async def _steps(self, turn: Turn, run: Run, decided: Outcome | None) -> AsyncIterator[Step | Answer]:
        flow = run.flow
        if decided is None and (stop := self._refusal(turn, flow) or _question(turn, run)):
            yield stop
            return
        while run.step < len(flow.steps):
            step, scope = flow.steps[run.step], _scope(turn, run)
            begun = decided is not None or run.results or run.options
            if step.when and not begun and not templates.holds(step.when, scope):
                run.step += 1
                continue
            if step.tool is None:
                yield Answer(_say(turn, step.reply or "", scope), step.status, "flow")
                return
            for item in [] if run.options else _items(step, scope)[len(run.results) :]:
                if decided is None:
                    yield Step(kind="tool", name=step.tool)
                outcome = decided or await self._call(turn, run, step.tool, templates.fill(step.args, scope | item))
                decided = None
                if isinstance(outcome, Result):
                    run.results.append(outcome.value)
                elif isinstance(outcome, WriteRecord) and outcome.state == "done" and outcome.turn_id == turn.id:
                    run.results.append(outcome.result)
                    run.wrote = True
                else:
                    yield self._outcomes.stopped_by(turn, step.tool, outcome, "flow")
                    return
            value = run.results if step.for_each else run.results[0]
            if step.choose and isinstance(value, list):
                if len(value) > 1:
                    yield _ask_which(turn, run, step.choose, value, scope)
                    return
                value = value[0] if value else None
            _finish_step(run, value)
        yield Answer(_say(turn, flow.reply, _scope(turn, run)), "answered", "flow")

    async def _call(self, turn: Turn, run: Run, name: str, arguments: Json) -> Outcome:
        tool = self._gate.registry.tools.get(name)
        resume = run.stored(turn) if tool and tool.spec.writes else None
        return await self._gate.call(turn, Call(name, arguments, f"flow {run.flow.name}", "flow", resume))

    def _fill(self, turn: Turn, run: Run, message: str) -> None:
        for name in run.flow.slots:
            if name not in run.values:
                self._take(turn, run, name, message, answering=False)

    def _take(self, turn: Turn, run: Run, name: str, message: str, answering: bool) -> bool:
        found = candidates(run.flow.slots[name], message, turn.now.date(), self._names, answering)
        if len(found) == 1 and found[0] is not UNCLEAR:
            run.values[name] = found[0]
        elif found and name not in run.unclear:
            run.unclear.append(name)
        return name in run.values

    def _refusal(self, turn: Turn, flow: FlowSpec) -> Answer | None:
        """Checked before anything is asked or run. A flow with no tools is for members, unless it says otherwise."""
        registry = self._gate.registry
        needed = [registry.tools.get(step.tool) for step in flow.steps if step.tool and not step.when]
        if turn.user.passes(flow.role or ("guest" if needed else "member"), flow.groups) and all(
            tool and registry.visible(tool, turn.user, to_model=False) for tool in needed
        ):
            return None
        error = Error(code="forbidden", message=f"{turn.user.id} lacks the role or group for this flow. Ask an admin.")
        return Answer(turn.say("flow.forbidden"), "refused", "flow", error=error)


def _is_half_done(run: Run, answer: Answer) -> bool:
    if answer.error and answer.error.code == "outcome_unknown":
        # That write has a hand-off of its own, but settling it does not run the calls after it.
        step, *later = run.flow.steps[run.step :]
        return not answer.repeated and bool(step.for_each or any(other.tool for other in later))
    return run.wrote and answer.error is not None


def _scope(turn: Turn, run: Run) -> Json:
    return run.values | {"user": turn.user.facts, "today": str(turn.now.date())}


def _say(turn: Turn, wording: Localised, scope: Json) -> str:
    return templates.render(localised(wording, turn.language), scope).strip()


def _question(turn: Turn, run: Run) -> Answer | None:
    run.asking = None
    for name, slot in run.flow.slots.items():
        if name in run.values:
            continue
        scope = _scope(turn, run)
        if name not in run.unclear and slot.default is not None and (default := templates.fill([slot.default], scope)):
            run.values[name] = default[0]
        elif slot.required or name in run.unclear:
            run.asking = name
            text = _say(turn, slot.ask, scope) if slot.ask else turn.say("flow.ask", slot=name)
            return Answer(text, "needs_input", "flow", waiting_flow=run.stored(turn))
    return None


def _items(step: FlowStep, scope: Json) -> list[Json]:
    if step.for_each is None:
        return [{}]
    items = templates.evaluate(step.for_each, scope)
    if not isinstance(items, list) or len(items) > MAX_ITEMS:
        raise templates.TemplateError(f"`for_each` must give a list of at most {MAX_ITEMS} items.")
    return [{"item": item} for item in items]


def _ask_which(turn: Turn, run: Run, choose: Choose, items: list[Any], scope: Json) -> Answer:
    run.options = [(_say(turn, choose.label, scope | {"item": item}), item) for item in items]
    lines = [_say(turn, choose.ask, scope) if choose.ask else turn.say("flow.choose")]
    lines += [f"{number}. {label}" for number, (label, _) in enumerate(run.options[:_MOST_OPTIONS], 1)]
    if len(items) > _MOST_OPTIONS:
        lines.append(turn.say("flow.more", count=len(items) - _MOST_OPTIONS))
    return Answer("\n".join(lines), "needs_input", "flow", waiting_flow=run.stored(turn))


def _finish_step(run: Run, value: Any) -> None:
    if step_id := run.flow.steps[run.step].id:
        run.values[step_id] = value
    run.step, run.results, run.options = run.step + 1, [], []
