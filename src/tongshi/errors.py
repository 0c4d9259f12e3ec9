"""Errors, sorted by who can act on them. Each message names the cause and the next step."""

from collections.abc import Iterable
from difflib import get_close_matches


class TongshiError(Exception):
    """Something the caller or the operator can mend. `code` is stable; the message is for people."""

    code = "error"


class BadInput(TongshiError):
    code = "bad_input"


class NotFound(TongshiError):
    """Also raised for what belongs to somebody else, so that its existence does not show."""

    code = "not_found"


class Forbidden(TongshiError):
    code = "forbidden"


class Conflict(TongshiError):
    code = "conflict"


class RateLimited(TongshiError):
    code = "rate_limited"

    def __init__(self, message: str, retry_after: float) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class StoreError(TongshiError):
    code = "store_unavailable"


class ToolError(Exception):
    """Raise this in a Python tool that refuses or fails having changed nothing. The message is shown to the asker.

    Any other exception in a write leaves its outcome unknown.
    """


def did_you_mean(word: str, known: Iterable[str], kind: str = "names") -> str:
    """A next step for a name that does not exist."""
    names = sorted(known)
    if close := get_close_matches(word[:100], names, n=1):
        return f"Did you mean `{close[0]}`?"
    if not names:
        return f"There are no {kind} yet."
    return f"Known {kind}: {', '.join(names[:30])}{', …' if len(names) > 30 else ''}."
