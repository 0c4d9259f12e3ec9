"""What a turn gives back: a stream of `Step` and `Text` events that ends with the `Reply`."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

Status = Literal[
    "answered", "no_answer", "needs_input", "needs_confirmation", "waiting", "refused", "handed_off", "failed"
]
Route = Literal["flow", "knowledge", "search", "agent"]
WriteState = Literal["sending", "done", "failed", "unknown"]


class Citation(BaseModel):
    document: str
    section: str
    text: str
    page: int | None = None
    url: str | None = None


class Source(BaseModel):
    kind: str
    title: str
    url: str | None = None
    as_of: datetime


class Confirmation(BaseModel):
    id: str
    tool: str
    arguments: dict[str, Any]
    summary: str
    approver: str
    expires_at: datetime


class Write(BaseModel):
    id: str
    tool: str
    state: WriteState


class Error(BaseModel):
    code: str
    message: str


class Usage(BaseModel):
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


class Reply(BaseModel):
    text: str
    conversation: str
    trace_id: str
    status: Status
    route: Route | None = None
    citations: list[Citation] = Field(default_factory=list)
    sources: list[Source] = Field(default_factory=list)
    confirmations: list[Confirmation] = Field(default_factory=list)
    writes: list[Write] = Field(default_factory=list)
    error: Error | None = None
    usage: Usage = Field(default_factory=Usage)


class Step(BaseModel):
    """Work that is starting, for a progress display."""

    kind: Literal["flow", "knowledge", "model", "tool"]
    name: str


class Text(BaseModel):
    """The next piece of the reply. The pieces of a turn add up to `Reply.text`."""

    text: str


Event = Step | Text | Reply
