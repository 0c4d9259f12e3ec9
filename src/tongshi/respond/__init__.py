"""From what a route found to what the person reads."""

from dataclasses import dataclass, field

from tongshi.jsontext import Json
from tongshi.reply import Citation, Error, Route, Status, Step, Text
from tongshi.store.cards import Card


@dataclass
class Answer:
    """How a route ends. Code then adds what was written, and the cards, from the record."""

    text: str
    status: Status
    route: Route | None = None
    citations: list[Citation] = field(default_factory=list)
    error: Error | None = None
    cards: list[Card] = field(default_factory=list)  # to show now
    waiting_flow: Json | None = None
    transcript: Json | None = None  # the model's messages, where the agent ran
    repeated: bool = False  # it only reports the write of an earlier request
    handoff: str | None = None  # the cause, where a person should take over


RouteEvent = Step | Text | Answer
