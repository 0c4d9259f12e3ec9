"""What a flow declares."""

from typing import Literal, Self

from pydantic import Field, model_validator

from tongshi.people import Role
from tongshi.workspace.spec import Expression, Groups, Pattern, Spec, Templates, TemplateValue, Wording, wrong


class Slot(Spec):
    type: Literal["text", "number", "person", "period"] = "text"
    pattern: Pattern | None = None
    choices: dict[str, list[str]] | None = None
    prefer: Literal["past", "future"] = "past"
    ask: Wording | None = None
    default: TemplateValue = None
    required: bool = True


class Choose(Spec):
    """Narrows a list to one item: none gives null, and several ask the person."""

    label: Wording
    ask: Wording | None = None


class FlowStep(Spec):
    id: str | None = Field(None, pattern=r"^[^\W\d]\w*$")
    when: Expression | None = None
    tool: str | None = None
    args: Templates = Field(default_factory=dict)
    for_each: Expression | None = None
    choose: Choose | None = None
    reply: Wording | None = None
    status: Literal["answered", "no_answer", "refused"] = "answered"

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if (self.tool is None) == (self.reply is None):
            raise wrong("a step needs either `tool` or `reply`", "Call a tool, or end the flow with a reply.")
        return self


class FlowSpec(Spec):
    name: str = Field(min_length=1, max_length=64)
    description: str = ""
    role: Role | None = None
    groups: Groups | None = None
    examples: list[str] = Field(default_factory=list)
    patterns: list[Pattern] = Field(default_factory=list)
    slots: dict[str, Slot] = Field(default_factory=dict)
    steps: list[FlowStep] = Field(default_factory=list)
    reply: Wording

    @model_validator(mode="after")
    def _can_start(self) -> Self:
        if not self.examples and not self.patterns:
            raise wrong("nothing can start this flow", "Add `examples` or `patterns`.")
        return self
