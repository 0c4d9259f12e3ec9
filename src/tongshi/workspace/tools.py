"""What a tool declares. YAML tools and Python tools share every key but `http`."""

import re
from typing import Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from tongshi.people import Channel, Role
from tongshi.templates import expression_variables
from tongshi.workspace.spec import Expression, Groups, Spec, Template, Templates, TemplateValue, Wording, wrong

_ORIGIN = re.compile(r"https?://(?:[^/?#{}\s]*@)?(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?(?=[/?]|$)")
_FOR_WRITES = ("risk", "approver", "snapshot", "check", "idempotency_header", "idempotent")
_FOR_READS = ("fallback", "cache_seconds", "stale_seconds")


class Snapshot(Spec):
    tool: str
    args: Templates = Field(default_factory=dict)
    fields: list[str] | None = Field(None, min_length=1)


class Check(Spec):
    """A read that tells what became of a write whose answer was lost."""

    tool: str
    args: Templates = Field(default_factory=dict)
    done_when: Expression
    failed_when: Expression | None = None
    # A request may still be on its way, so its absence proves nothing at first.
    failed_after_seconds: NonNegativeFloat = 60


class Consent(Spec):
    subject: Template = "{{ user.id }}"
    scope: str | None = None
    self_only: bool = False
    verified: bool = False
    channels: list[Channel] | None = None


class Rate(Spec):
    """Calls a minute."""

    per_user: PositiveInt | None = None
    total: PositiveInt | None = None


class Breaker(Spec):
    failures: PositiveInt = 3
    seconds: PositiveFloat = 60


class Http(Spec):
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "GET"
    url: Template
    query: Templates = Field(default_factory=dict)
    headers: Templates = Field(default_factory=dict)
    body: TemplateValue = Field(None, alias="json")

    @field_validator("method", mode="before")
    @classmethod
    def _in_capitals(cls, method: object) -> object:
        return method.upper() if isinstance(method, str) else method

    @field_validator("url")
    @classmethod
    def _fixed_host(cls, url: str) -> str:
        """No argument may choose the host, which would send the tool's credentials there."""
        if not (origin := _ORIGIN.match(url)):
            fix = "Write it like https://host/path/{{ id }}, with templates only after the host."
            raise wrong("`url` must start with http:// or https:// and a fixed host", fix)
        if "{{" not in url and "{%" not in url and re.search(r"\{\w+\}", url):
            raise wrong("a name in single braces is not filled in", "Use double braces: {{ name }}.")
        return url[: origin.end()] + re.sub("^/+", "/", url[origin.end() :])


class ToolSpec(Spec):
    name: str = Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")
    description: str = ""
    title: Wording | None = None
    effect: Literal["read", "write"] = "write"
    parameters: dict[str, Any] = Field(default_factory=lambda: {"type": "object", "properties": {}})
    aliases: dict[str, dict[str, Any]] = Field(default_factory=dict)
    bind: Templates = Field(default_factory=dict)
    http: Http | None = None

    role: Role = "admin"
    groups: Groups | None = None
    allow: Expression | None = None
    flow_only: bool = False
    consent: Consent | None = None

    select: str | None = None
    keep: list[str] | None = None
    unmasked: list[str] = Field(default_factory=list)
    untrusted: bool = False
    local_only: bool = False

    confirm: bool = True
    risk: Literal["delete", "overwrite", "money"] | None = None
    summary: Wording | None = None
    labels: dict[str, Wording] = Field(default_factory=dict)
    approver: Template | None = None
    approve_when: Expression | None = None
    snapshot: Snapshot | None = None
    idempotency_header: str | None = Field(None, pattern=r"^[\w-]+$")
    idempotent: bool = False
    check: Check | None = None

    system: str | None = None
    timeout: PositiveFloat | None = None
    retries: NonNegativeInt = Field(2, le=10)
    backoff: NonNegativeFloat = 0.2
    rate: Rate | None = None
    breaker: Breaker = Field(default_factory=Breaker)
    fallback: str | None = None
    cache_seconds: NonNegativeFloat = 0
    stale_seconds: NonNegativeFloat = 0

    @property
    def writes(self) -> bool:
        return self.effect == "write"

    @property
    def keyed(self) -> bool:
        """Whether the receiver honours an idempotency key, which makes a retry safe."""
        return self.idempotent or self.idempotency_header is not None

    @property
    def allow_reads_result(self) -> bool:
        return self.allow is not None and "result" in expression_variables(self.allow)

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        for key in _FOR_READS if self.writes else _FOR_WRITES:
            if getattr(self, key):
                raise wrong(f"`{key}` does not apply to a {self.effect}", "Remove it, or correct `effect`.", key)
        if not self.confirm and (self.risk or self.approver):
            reason = f"risk: {self.risk}" if self.risk else "approver"
            raise wrong(f"a tool with `{reason}` always asks first", "Remove `confirm: false`.", "confirm")
        if self.approve_when and not self.approver:
            raise wrong("`approve_when` has no approver", "Add `approver: manager`.", "approve_when")
        if self.writes and self.allow_reads_result and not self.snapshot:
            fix = "Add a `snapshot`, whose record `allow` then sees as `result`."
            raise wrong("`allow` reads `result`, but a write must be allowed before it runs", fix, "allow")
        if self.idempotent if self.http else self.idempotency_header:
            key, other = ("idempotent", "idempotency_header") if self.http else ("idempotency_header", "idempotent")
            raise wrong(f"`{key}` is for {'Python' if self.http else 'HTTP'} tools", f"Use `{other}`.", key)
        if self.http and not self.writes and self.http.method in {"PUT", "PATCH", "DELETE"}:
            raise wrong(f"a {self.http.method} request is not a read", "Write `effect: write`.", "effect")
        return self


class ToolFile(Spec):
    tools: list[ToolSpec] = Field(default_factory=list)
