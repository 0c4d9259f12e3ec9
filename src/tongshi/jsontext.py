"""JSON as text: fast for storage and the wire, canonical for hashing."""

import hashlib
import json
from typing import Any

from pydantic_core import from_json, to_json

Json = dict[str, Any]


def dumps(value: Any) -> str:
    return to_json(value, inf_nan_mode="null").decode()


def loads(text: str | bytes) -> Any:
    """Raises ValueError. Long integers, which ids often are, keep every digit."""
    return from_json(text, allow_inf_nan=False)


def canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False, separators=(",", ":"), default=str)


def digest(value: Any) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()
