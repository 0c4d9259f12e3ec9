"""Tongshi (同事), a self-hosted AI colleague. The model proposes; code decides."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tongshi.assistant import Assistant
    from tongshi.errors import TongshiError, ToolError
    from tongshi.reply import Reply, Step, Text
    from tongshi.tools.python import tool
    from tongshi.tools.tool import ToolContext

__all__ = ["Assistant", "Reply", "Step", "Text", "TongshiError", "ToolContext", "ToolError", "tool"]

# Loaded on first use, so that `tongshi --help` does not pay for the database and HTTP libraries.
_HOMES = {
    "Assistant": "assistant",
    "Reply": "reply",
    "Step": "reply",
    "Text": "reply",
    "TongshiError": "errors",
    "ToolContext": "tools.tool",
    "ToolError": "errors",
    "tool": "tools.python",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tongshi' has no attribute {name!r}")
    return getattr(import_module(f"tongshi.{_HOMES[name]}"), name)
