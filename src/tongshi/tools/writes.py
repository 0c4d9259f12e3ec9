"""Writes that have passed the gate's checks: intent, call, result, and recovery when a process died in between."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from sqlalchemy import Connection

from tongshi import templates
from tongshi.jsontext import Json, digest
from tongshi.people import Asker, User
from tongshi.reply import WriteState
from tongshi.store import audit, leases, schema, writes
from tongshi.store.cards import Card
from tongshi.store.database import Database
from tongshi.store.leases import Leases
from tongshi.store.writes import WriteRecord
from tongshi.tools import ledger
from tongshi.tools.attempts import Attempts
from tongshi.tools.reads import Reads
from tongshi.tools.registry import Registry
from tongshi.tools.results import selected
from tongshi.tools.tool import Call, Failure, Outcome, Result, Tool, ToolContext, scope_of
from tongshi.tracing import Turn
from tongshi.workspace.loader import Workspace

# Receivers forget their keys, commonly after a day. Past this age a resend could be taken for a new request.
KEY_SECONDS = 3600
_CLOSING_SECONDS = 30
_POLL_SECONDS = 0.1


def binding(tool: Tool, user: User) -> str:
    return digest([tool.definition, user.rights])


class Writes:
    def __init__(
        self,
        workspace: Workspace,
        database: Database,
        held: Leases,
        registry: Registry,
        attempts: Attempts,
        reads: Reads,
        gate: Callable[[Turn, Call], Awaitable[Outcome]],
    ) -> None:
        self._workspace, self._database, self._leases = workspace, database, held
        self._registry, self._attempts, self._reads, self._gate = registry, attempts, reads, gate
        self._overrunning: set[str] = set()
        self._background: set[asyncio.Future[None]] = set()

    async def send(
        self, turn: Turn, tool: Tool, record: WriteRecord, seen: str | None, card: Card | None
    ) -> WriteRecord | None:
        """Makes the write, unless a like one newer than `seen` exists: then that one is returned.

        None if the card was no longer open. Once begun, this goes on even if the turn is cancelled.
        """
        self._attempts.admit(tool, turn.user)
        turn.in_flight.append(task := asyncio.create_task(self._send(turn, tool, record, seen, card)))
        return await asyncio.shield(task)

    async def _send(
        self, turn: Turn, tool: Tool, record: WriteRecord, seen: str | None, card: Card | None
    ) -> WriteRecord | None:
        with self._leases.hold() as holder:
            record = replace(record, holder=holder)
            intent = ledger.entry("write_intent", record, self._workspace.masker)
            seconds = self._leases.seconds
            stored = await self._database.write(ledger.begin, record, turn.holder, seconds, seen, card, intent)
            if stored is None:
                return None
            turn.writes[stored.id] = stored.brief
            return await self._perform(turn, tool, stored) if stored.id == record.id else stored

    async def follow_up(self, turn: Turn | None, record: WriteRecord, wait: bool = False) -> WriteRecord:
        """The latest on a write, after recovering it if it was abandoned or checking it if it is unknown."""
        if record.state == "unknown":
            record = await self._look_again(record)
        while record.state == "sending":
            if self._leases.abandoned(record.holder, record.lease_until):
                await asyncio.shield(self._keep(self._recover(record.id)))
            elif wait:
                await asyncio.sleep(_POLL_SECONDS)
            else:
                break
            record = await self._database.read(writes.latest, record)
        if turn:
            turn.writes[record.id] = record.brief
        return record

    async def settle(self, record: WriteRecord, state: WriteState, by: str, note: str = "") -> WriteRecord | None:
        """Ends "outcome unknown" on the word of a person or a check. None if it was already settled."""
        masker = self._workspace.masker
        entry = ledger.entry("write_settled", record, masker, outcome=state, by=by, note=masker.text(note))
        error = {"code": "not_received", "message": "It was found not to have happened."} if state == "failed" else None
        settled = replace(record, state=state, error=error)
        self._forget_reads(record)
        return await self._database.write(ledger.end, record, settled, self._title(record), [entry], None)

    async def close(self) -> None:
        if self._background:
            await asyncio.wait(self._background, timeout=_CLOSING_SECONDS)

    def _keep(self, work: Awaitable[None]) -> "asyncio.Future[None]":
        self._background.add(task := asyncio.ensure_future(work))
        task.add_done_callback(self._background.discard)
        return task

    async def _recover(self, write_id: str) -> None:
        with self._leases.hold() as holder:
            if not (record := await self._database.write(_reclaim, write_id, holder, self._leases.seconds)):
                return
            turn, tool = self._stand_in(record), self._tool_of(record)
            unchanged = tool is not None and binding(tool, turn.user) == record.binding
            if tool and unchanged and tool.spec.keyed and time.time() - record.created_at < KEY_SECONDS:
                await self._perform(turn, tool, record, again=True)
            else:
                lost = Failure("interrupted", "Tongshi stopped before the answer was recorded.", maybe_done=True)
                turn.failures.append({"tool": record.tool, "execution_id": record.id} | lost.facts())
                await self._end(turn, record, time.perf_counter(), None, lost)
            await self._database.write(audit.append, turn.audit)

    async def _perform(self, turn: Turn, tool: Tool, record: WriteRecord, again: bool = False) -> WriteRecord:
        began, context = time.perf_counter(), ToolContext(turn.user, record.turn_id, record.id)
        overrun = partial(self._await_late, record)
        try:
            answer = await self._attempts.run(tool, record.arguments, context, turn.failures, overrun)
        except Failure as failure:
            # The process that died may have got through, whatever this attempt was told.
            return await self._end(turn, record, began, None, replace(failure, maybe_done=failure.maybe_done or again))
        with suppress(Failure):  # it was done, whatever the shape of the answer
            answer = selected(tool.spec, answer)
        return await self._end(turn, record, began, self._workspace.masker.value(answer, tool.spec.unmasked), None)

    async def _end(
        self, turn: Turn, record: WriteRecord, began: float, result: Any, failure: Failure | None
    ) -> WriteRecord:
        duration = round((time.perf_counter() - began) * 1000, 1)
        state: WriteState = "done" if failure is None else "unknown" if failure.maybe_done else "failed"
        if state == "unknown":
            state = await self._check(turn, record, age=0)
        self._forget_reads(record)
        ended = replace(
            record, state=state, result=result, error=failure.facts() if failure and state != "done" else None
        )
        facts = {"outcome": state, "result": ledger.abridged(result), "error": ended.error, "duration_ms": duration}
        entry = ledger.entry("write_result", record, self._workspace.masker, **facts)
        brief = None
        if state == "unknown":
            brief = {"cause": "outcome_unknown", "tool": record.tool, "arguments": entry["arguments"]}
            brief |= {"reason": entry["reason"], "idempotency_key": record.id, "failures": list(turn.failures)}
        stored = await self._database.write(ledger.end, record, ended, self._title(record), [entry], brief)
        if stored is None:  # taken over meanwhile; what we learnt is evidence for whoever settles it
            await self._database.write(ledger.late_answer, record, entry)
            stored = await self._database.read(writes.latest, record)
        turn.writes[record.id] = stored.brief
        return stored

    def _await_late(self, record: WriteRecord, work: "asyncio.Future[Any]") -> None:
        async def note_answer() -> None:
            masker = self._workspace.masker
            try:
                facts: Json = {"outcome": "done", "result": ledger.abridged(masker.value(await work))}
            except Failure as failure:
                facts = {
                    "outcome": "unknown" if failure.maybe_done else "failed",
                    "error": masker.value(failure.facts()),
                }
            await self._database.write(
                ledger.late_answer, record, ledger.entry("write_result", record, masker, **facts)
            )

        self._overrunning.add(record.id)
        self._keep(note_answer()).add_done_callback(lambda _: self._overrunning.discard(record.id))

    async def _look_again(self, record: WriteRecord) -> WriteRecord:
        turn = self._stand_in(record)
        state = await self._check(turn, record, age=time.time() - (record.finished_at or record.created_at))
        if turn.audit:
            await self._database.write(audit.append, turn.audit)
        if state != "unknown":
            await self.settle(record, state, by="check")
            return await self._database.read(writes.latest, record)
        return record

    async def _check(self, turn: Turn, record: WriteRecord, age: float) -> WriteState:
        tool = self._tool_of(record)
        if tool is None or (check := tool.spec.check) is None:
            return "unknown"
        surely_over = age >= check.failed_after_seconds and record.id not in self._overrunning
        scope = scope_of(turn.user, record.arguments, idempotency_key=record.id)
        with suppress(templates.TemplateError):
            call = Call(check.tool, templates.fill(check.args, scope), f"check of write {record.id}", "gate")
            found = await self._gate(turn, call)
            if isinstance(found, Failure) and found.code == "not_found":
                found = Result(None)
            if isinstance(found, Result):
                scope["result"] = found.raw
                if templates.holds(check.done_when, scope):
                    return "done"
                if check.failed_when and surely_over and templates.holds(check.failed_when, scope):
                    return "failed"
        return "unknown"

    def _forget_reads(self, record: WriteRecord) -> None:
        if tool := self._tool_of(record):
            self._reads.written_to(tool)

    def _tool_of(self, record: WriteRecord) -> Tool | None:
        return self._registry.tools.get(record.tool)

    def _title(self, record: WriteRecord) -> str:
        return self._registry.title(record.tool, record.language)

    def _stand_in(self, record: WriteRecord) -> Turn:
        """A turn with the asker's rights as they are now."""
        user = self._workspace.directory.as_of_now(record.user_id)
        asker, now = Asker(user, record.channel, record.verified), self._workspace.local_time(time.time())
        return Turn(record.turn_id, asker, record.conversation, record.language, now)


def _reclaim(connection: Connection, write_id: str, holder: str, seconds: float) -> WriteRecord | None:
    taken = leases.take_over(connection, schema.writes, write_id, holder, seconds)
    return writes.get(connection, write_id) if taken else None
