"""A turn while it runs: who asks, and all that is recorded with it when it ends."""

import asyncio
import time
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from tongshi.jsontext import Json
from tongshi.language.phrases import phrase
from tongshi.language.text import Language
from tongshi.people import Asker, User
from tongshi.reply import Source, Usage, Write
from tongshi.store.turns import conversation_id


@dataclass
class Turn:
    id: str  # the trace id
    asker: Asker
    conversation: str
    language: Language
    now: datetime
    holder: str = ""  # of the turn's lease
    spans: list[Json] = field(default_factory=list)
    audit: list[Json] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    writes: dict[str, Write] = field(default_factory=dict)
    in_flight: list[asyncio.Task[Any]] = field(default_factory=list)  # writes, which outlast a time limit
    failures: list[Json] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)  # sentences that code adds to the reply
    usage: Usage = field(default_factory=Usage)
    marks: set[str] = field(default_factory=set)
    began: float = field(default_factory=time.perf_counter)

    @property
    def user(self) -> User:
        return self.asker.user

    @property
    def conversation_id(self) -> str:
        return conversation_id(self.user.id, self.conversation)

    def say(self, key: str, /, **values: object) -> str:
        return phrase(key, self.language, **values)

    def trace(self, kind: str, name: str, since: float, outcome: str, *, shown: bool = True, **detail: Any) -> float:
        """Records a step that began at `since` on the performance counter, and returns its milliseconds.

        Unless `shown`, the detail is kept from the asker too, and only the operator sees it.
        """
        milliseconds = round((time.perf_counter() - since) * 1000, 1)
        start = round((since - self.began) * 1000, 1)
        span = {"kind": kind, "name": name, "start_ms": start, "duration_ms": milliseconds, "outcome": outcome}
        self.spans.append(span | {"detail" if shown else "operator_detail": detail})
        return milliseconds
