"""What the people who run Tongshi do: read a trace, take up a hand-off, settle a write."""

from dataclasses import dataclass

from sqlalchemy import Connection

from tongshi import marks
from tongshi.errors import Conflict, Forbidden, NotFound
from tongshi.jsontext import Json
from tongshi.language.phrases import phrase
from tongshi.language.text import language_of
from tongshi.people import OPERATOR, Asker, User
from tongshi.reply import Reply, Write
from tongshi.store import handoffs, turns, writes
from tongshi.store.database import Database
from tongshi.store.leases import is_id
from tongshi.tools.gate import Gate
from tongshi.workspace.loader import Workspace


def require_admin(user: User) -> None:
    if not user.passes("admin"):
        raise Forbidden("Only an admin may do this. Ask one.")


@dataclass(frozen=True)
class Desk:
    workspace: Workspace
    database: Database
    gate: Gate

    async def trace(self, trace_id: str, asker: Asker) -> Json:
        """The asker sees their own turn. Another admin sees its steps, without content they may have no right to."""
        viewer = asker.user
        found = await self.database.read(turns.traced, trace_id) if is_id(trace_id) else None
        if found is None or not (viewer.id == found["user_id"] or viewer.passes("admin")):
            raise NotFound("There is no such trace for you. Use the `trace_id` of one of your replies.")
        reply, steps = found["reply"] or {}, []
        content = viewer == OPERATOR or (viewer.id == found["user_id"] and marks.open_to(asker, found["marks"] or []))
        for span in found["trace"] or []:
            detail, kept_back = span.pop("detail", {}), span.pop("operator_detail", {})
            steps.append(span | (detail if content else {}) | (kept_back if viewer == OPERATOR else {}))
        trace = {
            "trace_id": trace_id,
            "user": found["user_id"],
            "time": self.workspace.local_time(found["created_at"]).isoformat(),
            "status": reply.get("status", "running"),
            "route": reply.get("route"),
            "steps": steps,
        }
        if content:
            trace |= {"text": self.workspace.masker.text(found["request"].get("text", "")), "reply": found["reply"]}
        return trace

    async def handoffs(self, viewer: User) -> list[Json]:
        require_admin(viewer)
        return [
            {"id": h.id, "user": h.user_id, "trace_id": h.turn_id, "write": h.write_id, **h.brief}
            | {"time": self.workspace.local_time(h.created_at).isoformat()}
            for h in await self.database.read(handoffs.still_open)
        ]

    async def close_handoff(self, handoff_id: str, by: User, note: str) -> None:
        """The note goes to the asker's conversation."""
        require_admin(by)
        text = phrase("handoff.closed", language_of(note) or self.workspace.settings.language, name=by.name, note=note)
        await self.database.write(_close_handoff, handoff_id if is_id(handoff_id) else "", by.id, text)

    async def unsettled_writes(self, viewer: User) -> list[Json]:
        require_admin(viewer)
        latest = [await self.gate.writes.follow_up(None, r) for r in await self.database.read(writes.unsettled)]
        return [
            record.brief.model_dump()
            | {"user": record.user_id, "arguments": self.workspace.masker.value(record.arguments)}
            | {"time": self.workspace.local_time(record.created_at).isoformat(), "trace_id": record.turn_id}
            for record in latest
            if record.state in {"sending", "unknown"}
        ]

    async def settle_write(self, write_id: str, by: User, done: bool, note: str = "") -> Write:
        require_admin(by)
        record = await self.database.read(writes.get, write_id) if is_id(write_id) else None
        if record is None:
            raise NotFound("There is no such write. `tongshi writes list` shows those to settle.")
        settled = record.state == "unknown" and await self.gate.writes.settle(
            record, "done" if done else "failed", by.id, note
        )
        if not settled:
            raise Conflict("Only a write whose outcome is unknown can be settled. See `tongshi writes list`.")
        return settled.brief


def _close_handoff(connection: Connection, handoff_id: str, by: str, text: str) -> None:
    if (handoff := handoffs.find(connection, handoff_id)) is None:
        raise NotFound("There is no such open hand-off. `tongshi handoffs list` shows them.")
    if handoff.write_id:
        raise Conflict(f"This hand-off closes when its write is settled: tongshi writes settle {handoff.write_id} done")
    handoffs.close(connection, handoff, by)
    news = Reply(text=text, conversation=handoff.conversation, trace_id=handoff.turn_id, status="answered")
    turns.notify(connection, handoff.user_id, news)
