"""A tool, a call of it, and the ways a call can end."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from tongshi.jsontext import Json
from tongshi.language.phrases import localised
from tongshi.language.text import Language
from tongshi.people import User
from tongshi.store.cards import Card
from tongshi.store.writes import WriteRecord
from tongshi.workspace.problems import Origin
from tongshi.workspace.tools import ToolSpec

Code = Literal[
    "unknown_tool",
    "forbidden",
    "consent_required",
    "no_approver",
    "invalid_arguments",
    "misconfigured",
    "rate_limited",
    "breaker_open",
    "unreachable",
    "timeout",
    "busy",
    "server_error",
    "crashed",
    "not_found",
    "rejected",
    "bad_response",
    "interrupted",
]
_REFUSALS: set[Code] = {"unknown_tool", "forbidden", "consent_required", "no_approver"}
_OUTAGES: set[Code] = {"unreachable", "timeout", "server_error", "crashed"}


@dataclass(eq=False)
class Failure(Exception):
    """Why a call gave no result. `suggestion` tells the model or the operator what to try."""

    code: Code
    message: str
    suggestion: str = ""
    maybe_done: bool = False  # the receiver may have acted on it
    retry_after: float = 0
    said: str = ""  # the system's own explanation, fit to show to the asker

    @property
    def refusal(self) -> bool:
        return self.code in _REFUSALS

    @property
    def outage(self) -> bool:
        return self.code in _OUTAGES

    @property
    def transient(self) -> bool:
        return self.outage or self.code in {"busy", "breaker_open"}

    def facts(self) -> Json:
        known = {"code": self.code, "message": self.message, "suggestion": self.suggestion, "said": self.said}
        return {key: value for key, value in known.items() if value}


@dataclass(frozen=True)
class ToolContext:
    """A Python tool that has a parameter of this type receives it. The model never sees that parameter."""

    user: User
    trace_id: str
    execution_id: str

    @property
    def idempotency_key(self) -> str:
        """The same for every attempt at one write, in whichever process."""
        return self.execution_id


class Runner(Protocol):
    """How a source of tools performs one."""

    system: str
    fingerprint: str  # of whatever defines the tool besides its spec
    remote: bool  # if so, giving up on an answer does not stop the work

    def prepare(self, arguments: Json, context: ToolContext) -> Callable[[], Awaitable[Any]]:
        """Builds the call without making it. Both steps raise `Failure`."""


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    origin: Origin
    runner: Runner
    validator: Any
    definition: str

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def system(self) -> str:
        return self.spec.system or self.runner.system

    def title(self, language: Language) -> str:
        described = self.spec.description.partition("\n")[0].rstrip(".。")
        return localised(self.spec.title or described or self.name, language)


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Any
    reason: str
    # "gate" is a snapshot or a check, which must see the system as it is now; "fallback" stands in for another call.
    by: Literal["model", "flow", "fallback", "gate"]
    resume: Json | None = None  # the flow, as it goes on after this write


@dataclass(frozen=True)
class Result:
    """A read's result, checked against `allow` and masked."""

    value: Any
    raw: Any = None  # unmasked, for the gate's own rules and comparisons


# A card is waiting, declined, expired or void; a write is in any of its states.
Outcome = Result | Failure | Card | WriteRecord


def scope_of(user: User, arguments: Json, **more: Any) -> Json:
    """What a tool's templates and rules see. An argument called `user` cannot stand in for the asker."""
    return arguments | {"args": arguments, "user": user.facts} | more
