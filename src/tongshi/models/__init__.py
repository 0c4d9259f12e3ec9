"""Chat models behind one small interface."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from typing import Protocol

from tongshi.errors import TongshiError
from tongshi.jsontext import Json


class ModelError(TongshiError):
    code = "model_unavailable"


@dataclass
class ToolCall:
    id: str = ""
    name: str = ""
    arguments: str = ""  # as the model wrote them, which need not be valid JSON


@dataclass
class Completion:
    content: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    provider_fields: dict[str, str] = field(default_factory=dict)  # such as reasoning; stored and sent back verbatim
    cut_off: bool = False
    input_tokens: int = 0
    output_tokens: int = 0


class ChatModel(Protocol):
    name: str
    local: bool

    def stream(self, messages: list[Json], tools: str, seconds: float) -> AsyncGenerator[str | Completion]:
        """Pieces of text, then the whole completion. `tools` is a JSON array. Raises ModelError."""
