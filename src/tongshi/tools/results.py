"""The parts of a result that a tool's definition names."""

from typing import Any

from tongshi.tools.tool import Failure
from tongshi.workspace.tools import ToolSpec


def selected(spec: ToolSpec, result: Any) -> Any:
    for key in spec.select.split(".") if spec.select else []:
        if not isinstance(result, dict) or key not in result:
            raise Failure("bad_response", f"The answer has no `{spec.select}`.", "Correct the tool's `select`.")
        result = result[key]
    return result


def only(value: Any, paths: list[str] | None) -> Any:
    """The fields named by dotted paths, of a record or of each record in a list."""
    if paths is None:
        return value
    if isinstance(value, list):
        return [only(item, paths) for item in value]
    if not isinstance(value, dict):
        return value
    inner = {key: [path.removeprefix(f"{key}.") for path in paths if path.startswith(f"{key}.")] for key in value}
    return {
        key: item if key in paths else only(item, inner[key])
        for key, item in value.items()
        if inner[key] or key in paths
    }


def has(value: Any, path: str) -> bool:
    if isinstance(value, list):
        return all(has(item, path) for item in value)
    key, _, rest = path.partition(".")
    return isinstance(value, dict) and key in value and (not rest or has(value[key], rest))


def differences(before: Any, after: Any, path: str = "") -> list[tuple[str, Any, Any]]:
    if isinstance(before, dict) and isinstance(after, dict):
        return [
            change
            for key in before | after
            for change in differences(before.get(key), after.get(key), f"{path}.{key}" if path else key)
        ]
    return [] if before == after else [(path, before, after)]
