"""Reads that have passed the gate's checks, and the last good result of those that ask to keep one."""

import time
from collections import OrderedDict
from dataclasses import dataclass
from typing import Any

from tongshi.jsontext import Json, canonical
from tongshi.reply import Source
from tongshi.tools.attempts import Attempts
from tongshi.tools.results import selected
from tongshi.tools.rights import allowed_part
from tongshi.tools.tool import Result, Tool, ToolContext
from tongshi.tracing import Turn
from tongshi.workspace.loader import Workspace

_MOST_KEPT = 2000
_WORTH_MENTIONING = 60  # seconds of age


@dataclass(frozen=True)
class _Kept:
    value: Any
    read_at: float


class Reads:
    def __init__(self, workspace: Workspace, attempts: Attempts) -> None:
        self._workspace, self._attempts = workspace, attempts
        self._kept: OrderedDict[tuple[str, str, str], _Kept] = OrderedDict()
        self._written_at: dict[str, float] = {}

    async def live(self, turn: Turn, tool: Tool, arguments: Json, context: ToolContext) -> Result:
        spec, read_at = tool.spec, time.time()
        self._attempts.admit(tool, turn.user)
        answer = await self._attempts.run(tool, arguments, context, turn.failures)
        raw = allowed_part(spec, turn.user, arguments, selected(spec, answer))
        value = self._workspace.masker.value(raw, spec.unmasked)
        if spec.cache_seconds or spec.stale_seconds:
            self._kept[key := _key(turn, tool, arguments)] = _Kept(value, read_at)
            self._kept.move_to_end(key)
            if len(self._kept) > _MOST_KEPT:
                self._kept.popitem(last=False)
        self._cite(turn, tool, read_at)
        return Result(value, raw)

    def cached(self, turn: Turn, tool: Tool, arguments: Json) -> Result | None:
        """A result within `cache_seconds`, unless the system has been written to since."""
        since = max(time.time() - tool.spec.cache_seconds, self._written_at.get(tool.system, 0))
        return self._recall(turn, tool, arguments, since, "read.cached") if tool.spec.cache_seconds else None

    def stale(self, turn: Turn, tool: Tool, arguments: Json) -> Result | None:
        return self._recall(turn, tool, arguments, time.time() - tool.spec.stale_seconds, "read.stale")

    def written_to(self, tool: Tool) -> None:
        self._written_at[tool.system] = time.time()

    def _recall(self, turn: Turn, tool: Tool, arguments: Json, since: float, label: str) -> Result | None:
        kept = self._kept.get(_key(turn, tool, arguments))
        if kept is None or kept.read_at <= since:
            return None
        age = time.time() - kept.read_at
        if label == "read.stale" or age > _WORTH_MENTIONING:
            unit, size = ("hours", 3600) if age >= 7200 else ("minutes", 60) if age >= 120 else ("seconds", 1)
            then = f"{self._workspace.local_time(kept.read_at):%Y-%m-%d %H:%M}"
            old = turn.say(f"age.{unit}", count=max(1, int(age // size)))
            turn.caveats.append(turn.say(label, tool=tool.title(turn.language), age=old, time=then))
        self._cite(turn, tool, kept.read_at)
        return Result(kept.value)

    def _cite(self, turn: Turn, tool: Tool, read_at: float) -> None:
        title = tool.title(turn.language)
        if not any(source.title == title for source in turn.sources):
            turn.sources.append(Source(kind="record", title=title, as_of=self._workspace.local_time(read_at)))


def _key(turn: Turn, tool: Tool, arguments: Json) -> tuple[str, str, str]:
    return tool.definition, turn.user.rights, canonical(arguments)
