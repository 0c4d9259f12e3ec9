"""The gate. Every call of a tool, from a model, a flow or the gate itself, takes this way:

role -> arguments -> consent -> confirmation -> snapshot -> rate -> breaker -> record intent -> call -> record result
"""

import time
from collections.abc import Awaitable
from dataclasses import replace
from typing import Any

from tongshi import marks, templates
from tongshi.errors import did_you_mean
from tongshi.jsontext import Json, digest
from tongshi.language.phrases import phrase
from tongshi.people import User
from tongshi.store import audit, cards, writes
from tongshi.store.cards import Card
from tongshi.store.database import Database
from tongshi.store.leases import Leases, new_id
from tongshi.store.writes import WriteRecord
from tongshi.tools import confirmation, rights
from tongshi.tools.arguments import settle_arguments
from tongshi.tools.attempts import Attempts
from tongshi.tools.reads import Reads
from tongshi.tools.registry import Registry
from tongshi.tools.tool import Call, Failure, Outcome, Result, Tool, ToolContext, scope_of
from tongshi.tools.writes import Writes, binding
from tongshi.tracing import Turn
from tongshi.workspace.loader import Workspace

_LONGEST_REASON = 500


class Gate:
    def __init__(self, workspace: Workspace, database: Database, leases: Leases, registry: Registry) -> None:
        self.registry = registry
        self._workspace, self._database = workspace, database
        self._limits, self._directory, self._masker = workspace.settings.limits, workspace.directory, workspace.masker
        attempts = Attempts(self._limits.tool_seconds, self._masker)
        self._reads = Reads(workspace, attempts)
        self.writes = Writes(workspace, database, leases, registry, attempts, self._reads, self.call)

    async def call(self, turn: Turn, call: Call) -> Outcome:
        """Never raises for what a tool or its caller did wrong: that is a `Failure`, returned."""
        call = replace(call, reason=self._masker.text(call.reason.strip()[:_LONGEST_REASON]))
        facts: Json = {"execution_id": new_id(), "arguments": call.arguments}
        return await self._recorded(turn, call, facts, self._call(turn, call, facts))

    async def decide(self, turn: Turn, card: Card, approve: bool, by: str) -> Failure | Card | WriteRecord:
        """Carries out a decision on an open card, in a turn of its asker. `by` must be entitled to make it."""
        if not approve:
            return await self._close(turn, card, "declined", by, state="declined", note=by)
        call = Call(card.tool, card.arguments, card.reason, "flow", card.resume)
        facts: Json = {"execution_id": new_id(), "arguments": card.arguments, "confirmation": card.id}
        outcome = await self._recorded(turn, call, facts, self._approve(turn, card, call, facts["execution_id"]))
        assert not isinstance(outcome, Result)
        return outcome

    async def _call(self, turn: Turn, call: Call, facts: Json) -> Outcome:
        tool = self._visible_tool(turn.user, call)
        arguments = facts["arguments"] = settle_arguments(tool, call.arguments, turn.user)
        self._authorise(turn, tool, arguments)
        turn.marks.update(rights.marks_of(tool.spec, turn.asker))
        context = ToolContext(turn.user, turn.id, facts["execution_id"])
        if tool.spec.writes:
            return await self._propose(turn, tool, call, arguments, context)
        return await self._read(turn, tool, call, arguments, context)

    def _visible_tool(self, user: User, call: Call) -> Tool:
        tool = self.registry.tools.get(call.tool)
        if tool and self.registry.visible(tool, user, to_model=call.by == "model"):
            return tool
        if call.by != "model":
            raise Failure("forbidden", f"{user.id} lacks the role or group for {call.tool}.", "Ask an admin.")
        # A hidden tool gets the same answer as a missing one, so its existence does not show.
        hint = did_you_mean(call.tool, [offered.name for offered in self.registry.offered(user)], "tools")
        raise Failure("unknown_tool", f"There is no tool `{call.tool[:100]}` for this person.", hint)

    def _authorise(self, turn: Turn, tool: Tool, arguments: Json) -> None:
        rights.require_consent(tool.spec, turn.asker, arguments, self._directory)
        if not tool.spec.allow_reads_result:
            rights.require_allowed(tool.spec, turn.user, arguments)

    async def _read(self, turn: Turn, tool: Tool, call: Call, arguments: Json, context: ToolContext) -> Outcome:
        if call.by in {"gate", "fallback"}:
            return await self._reads.live(turn, tool, arguments, context)
        try:
            return self._reads.cached(turn, tool, arguments) or await self._reads.live(turn, tool, arguments, context)
        except Failure as failure:
            if not failure.transient:
                raise
            if tool.spec.fallback and (other := await self._fall_back(turn, tool, call, arguments)):
                turn.caveats.append(turn.say("read.fallback", tool=tool.title(turn.language)))
                return other
            if stale := self._reads.stale(turn, tool, arguments):
                return stale
            raise

    async def _fall_back(self, turn: Turn, tool: Tool, call: Call, arguments: Json) -> Result | None:
        """The fallback's result, which must pass the rules of both tools."""
        other = await self.call(turn, Call(str(tool.spec.fallback), arguments, call.reason, "fallback"))
        if not isinstance(other, Result):
            return None
        allowed = rights.allowed_part(tool.spec, turn.user, arguments, other.raw)
        return Result(self._masker.value(allowed, tool.spec.unmasked), allowed)

    async def _propose(self, turn: Turn, tool: Tool, call: Call, arguments: Json, context: ToolContext) -> Outcome:
        tool.runner.prepare(arguments, context)  # nobody is asked to confirm a request that cannot be built
        intent = _intent(turn, tool, call, arguments, context.execution_id, [])
        earlier = await self._database.read(writes.earlier, intent.fingerprint)
        if earlier and earlier.state != "done":
            return await self.writes.follow_up(turn, earlier)

        notes = []
        if earlier and time.time() - (earlier.finished_at or 0) < self._limits.repeat_seconds:
            notes.append(turn.say("card.repeat", time=f"{self._workspace.local_time(earlier.created_at):%H:%M}"))
        if call.by == "model" and marks.UNTRUSTED in turn.marks:
            notes.append(turn.say("card.untrusted"))
        record, approver = await self._inspect(turn, tool, arguments)
        seen = earlier.id if earlier else None
        if not (tool.spec.confirm or notes):
            return await self._send(turn, tool, intent, seen, None)

        bound = {"tool": tool.definition, "rights": turn.user.rights, "approver": approver and approver.rights}
        card = Card(
            **{name: getattr(intent, name) for name in _SHARED_WITH_CARD},
            id=new_id(),
            conversation_id=turn.conversation_id,
            number=0,
            summary=confirmation.summarise(turn, tool, arguments, record, approver, notes),
            binding=bound | self._state_of(tool, record) | {"after": seen},
            marks=sorted(turn.marks),
            waits_for=turn.user.id,
            state="open",
            note="",
            write_id=None,
            created_at=time.time(),
            expires_at=time.time() + self._limits.confirmation_seconds,
        )
        return await self._database.write(confirmation.put_up, card, turn.holder, self._masker.value(arguments))

    async def _inspect(self, turn: Turn, tool: Tool, arguments: Json) -> tuple[Result | None, User | None]:
        """The record that a write would change, read afresh and put to `allow`, and the approver it calls for."""
        spec, scope, record = tool.spec, scope_of(turn.user, arguments), None
        if spec.snapshot:
            look = Call(
                spec.snapshot.tool, templates.fill(spec.snapshot.args, scope), f"snapshot for {tool.name}", "gate"
            )
            found = await self.call(turn, look)
            if isinstance(found, Failure):
                raise found
            assert isinstance(found, Result)  # the registry accepts only reads as snapshots
            record, scope["result"] = found, found.raw
            rights.require_allowed(spec, turn.user, arguments, result=found.raw)
        return record, rights.approver_for(spec, turn.user, scope, self._directory)

    def _state_of(self, tool: Tool, record: Result | None) -> Json:
        snapshot = tool.spec.snapshot
        return confirmation.state_of(tool, record, bool(snapshot and self.registry.tools[snapshot.tool].spec.flow_only))

    async def _approve(self, turn: Turn, card: Card, call: Call, execution_id: str) -> Outcome:
        async def void(why: str) -> Card:
            return await self._close(turn, card, "void", None, state="void", note=why)

        tool = self.registry.tools.get(card.tool)
        if tool is None or tool.definition != card.binding["tool"]:
            return await void(phrase("void.tool", card.language))
        if turn.user.rights != card.binding["rights"] or not self.registry.visible(tool, turn.user, to_model=False):
            return await void(phrase("void.rights", card.language))
        self._authorise(turn, tool, card.arguments)
        try:
            record, approver = await self._inspect(turn, tool, card.arguments)
        except Failure as failure:
            if not failure.refusal and failure.code != "not_found":
                raise  # nothing is known to have changed, so the card stays open for another try
            return await void(phrase("void.approver" if failure.code == "no_approver" else "void.gone", card.language))
        state = self._state_of(tool, record)
        if state["record_digest"] != card.binding["record_digest"]:
            return await void(confirmation.what_changed(card, state, card.language))
        if (approver and approver.rights) != card.binding["approver"]:
            return await void(phrase("void.approver", card.language))

        if approver and card.waits_for != approver.id:
            expiry = time.time() + self._limits.approval_seconds
            return await self._close(turn, card, "approved", card.user_id, waits_for=approver.id, expires_at=expiry)
        confirmers = [card.user_id, approver.id] if approver else [card.user_id]
        intent = _intent(turn, tool, call, card.arguments, execution_id, confirmers)
        return await self._send(turn, tool, intent, card.binding["after"], card)

    async def _send(self, turn: Turn, tool: Tool, intent: WriteRecord, seen: str | None, card: Card | None) -> Outcome:
        sent = await self.writes.send(turn, tool, intent, seen, card)
        if sent:
            return sent
        assert card is not None  # only a card that was decided meanwhile stops a write
        return await self._database.read(cards.latest, card)

    async def _close(self, turn: Turn, card: Card, event: str, by: str | None, **values: Any) -> Card:
        changed = await self._database.write(cards.record, card, event, by, turn_id=turn.id, **values)
        return changed or await self._database.read(cards.latest, card)

    async def _recorded(self, turn: Turn, call: Call, facts: Json, work: Awaitable[Outcome]) -> Outcome:
        """Gives every call, refused and cut-off ones too, its step in the trace and its audit row."""
        began = time.perf_counter()
        outcome: Outcome = Failure("interrupted", "The turn ended before the call did.")
        try:
            outcome = await work
        except Failure as failure:
            outcome = replace(failure, message=self._masker.text(failure.message))
        except templates.TemplateError as error:
            outcome = Failure("misconfigured", str(error), f"An admin should correct the tool {call.tool}.")
        finally:
            self._record(turn, call, facts, began, outcome)
        return outcome

    def _record(self, turn: Turn, call: Call, facts: Json, began: float, outcome: Outcome) -> None:
        # Text that is not an object has no field names, by which a password in it could be found.
        arguments = self._masker.value(facts["arguments"]) if isinstance(facts["arguments"], dict) else None
        facts = facts | {"arguments": arguments, "reason": call.reason, "by": call.by}
        result = None
        match outcome:
            case Result():
                ended, result = "ok", outcome.value
            case WriteRecord():
                ended, result, facts["write"] = outcome.state, outcome.result, outcome.id
            case Card():
                ended, facts["confirmation"] = f"confirmation_{outcome.state}", outcome.id
            case Failure():
                ended, facts["error"] = outcome.code, outcome.facts()
                if not any(known["execution_id"] == facts["execution_id"] for known in turn.failures):
                    turn.failures.append({"tool": call.tool, "execution_id": facts["execution_id"]} | outcome.facts())
        tool = self.registry.tools.get(call.tool)
        # What a flow-only tool gave a flow is the flow's to pass on or not, so the asker's trace leaves it out.
        shown = tool is None or not tool.spec.flow_only or ended == "unknown_tool"
        name = call.tool[:100]
        duration = turn.trace("tool", name, began, ended, shown=shown, result=result, **facts)
        who = {"user": turn.user.id, "channel": turn.asker.channel, "trace_id": turn.id}
        facts["result_sha256"] = None if result is None else digest(result)
        turn.audit.append(audit.entry("call", tool=name, outcome=ended, duration_ms=duration, **who, **facts))


_SHARED_WITH_CARD = (
    *("turn_id", "conversation", "user_id", "channel", "verified", "language"),
    *("tool", "arguments", "fingerprint", "reason", "resume"),
)


def _intent(turn: Turn, tool: Tool, call: Call, arguments: Json, write_id: str, confirmers: list[str]) -> WriteRecord:
    return WriteRecord(
        id=write_id,
        turn_id=turn.id,
        conversation=turn.conversation,
        user_id=turn.user.id,
        channel=turn.asker.channel,
        verified=turn.asker.verified,
        language=turn.language,
        tool=tool.name,
        arguments=arguments,
        fingerprint=digest([turn.user.id, tool.name, arguments]),
        resume=call.resume,
        reason=call.reason,
        confirmers=confirmers,
        binding=binding(tool, turn.user),
    )
