"""From what a model or a flow proposed to the exact arguments of a call."""

import re
from typing import Any

import jsonschema_rs

from tongshi import templates
from tongshi.errors import did_you_mean
from tongshi.jsontext import Json, dumps, loads
from tongshi.language.text import normalise
from tongshi.people import User
from tongshi.privacy import looks_masked
from tongshi.tools.tool import Failure, Tool
from tongshi.workspace.spec import strings_in
from tongshi.workspace.tools import ToolSpec

MAX_CHARACTERS = 100_000
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,29})(?:\.[0-9]{1,15})?")


def compile_schema(spec: ToolSpec) -> Any:
    """Raises ValueError. Undeclared arguments are refused: dropping a misspelt `amount` would change the call.

    Its messages leave the value out, since they go to the audit.
    """
    closed = {"additionalProperties": False} if "properties" in spec.parameters else {}
    return jsonschema_rs.validator_for(closed | spec.parameters, validate_formats=True, offline=True, mask="the value")


def offered_schema(spec: ToolSpec) -> Json:
    """The parameters without those that are bound to the asker."""
    schema: Json = {"type": "object", "properties": {}} | spec.parameters
    schema["properties"] = {name: part for name, part in schema["properties"].items() if name not in spec.bind}
    if "required" in schema:
        schema["required"] = [name for name in schema["required"] if name not in spec.bind]
    return schema


def settle_arguments(tool: Tool, proposed: Any, user: User) -> Json:
    spec = tool.spec
    if not isinstance(proposed, dict):
        raise Failure("invalid_arguments", "The arguments are not a JSON object.", _expected(spec))
    if len(dumps(proposed)) > MAX_CHARACTERS:
        raise Failure("invalid_arguments", f"The arguments exceed {MAX_CHARACTERS:,} characters.", "Send less.")
    if any(looks_masked(text) for text in strings_in(proposed)):
        suggestion = "Ask the person for the full value. A flow can pass on a field that its tool lists as `unmasked`."
        raise Failure("invalid_arguments", "An argument holds a masked value, not the real one.", suggestion)
    try:
        bound = templates.fill(spec.bind, {"user": user.facts})
    except templates.TemplateError as error:
        raise Failure("forbidden", f"For {user.id}, {error}", "An admin can add it in tongshi.yaml.") from None

    declared = spec.parameters.get("properties", {})
    given = {name: _unalias(value, spec.aliases.get(name)) for name, value in proposed.items() if name not in bound}
    given |= {name: value for name, value in bound.items() if name in declared}
    arguments: Json = _coerce(given, spec.parameters, spec.parameters)
    if not tool.validator.is_valid(arguments):
        errors = list(tool.validator.iter_errors(arguments))[:3]
        message = " ".join(f"{'.'.join(map(str, e.instance_path)) or 'arguments'}: {e.message[:300]}." for e in errors)
        raise Failure("invalid_arguments", message, _suggestion(spec, errors[0]))
    return {**bound, **arguments}


def _unalias(value: Any, aliases: Json | None) -> Any:
    if not aliases:
        return value
    if isinstance(value, list):
        return [_unalias(item, aliases) for item in value]
    written = normalise(str(value)).casefold()
    return next((meant for alias, meant in aliases.items() if normalise(alias).casefold() == written), value)


def _branches(schema: Any, root: Json, depth: int = 0) -> list[Json]:
    """The plain schemas that a value may match, through local references and unions."""
    if not isinstance(schema, dict) or depth > 8:
        return []
    if str(schema.get("$ref", "")).startswith("#"):
        target: Any = root
        for key in schema["$ref"].split("/")[1:]:
            target = target.get(key) if isinstance(target, dict) else None
        return _branches(target, root, depth + 1)
    union = schema.get("anyOf") or schema.get("oneOf")
    return [branch for part in union for branch in _branches(part, root, depth + 1)] if union else [schema]


def _types(branches: list[Json]) -> set[str]:
    declared = [branch.get("type", []) for branch in branches]
    return {name for names in declared for name in ([names] if isinstance(names, str) else names)}


def _coerce(value: Any, schema: Any, root: Json) -> Any:
    """Fills in defaults, and converts only where nothing is lost or guessed."""
    branches = _branches(schema, root)
    types = _types(branches)
    if isinstance(value, str) and "string" not in types:
        text = normalise(value)
        if types & {"integer", "number"} and _NUMBER.fullmatch(text):
            value = loads(text)
        elif "boolean" in types and text.lower() in {"true", "false"}:
            return text.lower() == "true"
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 and types & {"integer", "number"}:
        return int(value)  # also makes 5 and 5.0 the same write
    if type(value) is int and "string" in types and not types & {"integer", "number"}:
        return str(value)
    shapes = [branch for branch in branches if ("items" if isinstance(value, list) else "properties") in branch]
    if isinstance(value, list) and len(shapes) == 1:
        return [_coerce(item, shapes[0]["items"], root) for item in value]
    if isinstance(value, dict) and len(shapes) == 1:
        return _coerce_object(value, shapes[0]["properties"], root)
    return value


def _coerce_object(value: Json, properties: Json, root: Json) -> Json:
    coerced = {name: _coerce(item, properties.get(name), root) for name, item in value.items()}
    for name, schema in properties.items():
        # Models write null for "not given".
        if coerced.get(name, "") is None and "null" not in (_types(_branches(schema, root)) or {"null"}):
            del coerced[name]
        if name not in coerced and isinstance(schema, dict) and schema.get("default") is not None:
            coerced[name] = schema["default"]
    return coerced


def _suggestion(spec: ToolSpec, error: Any) -> str:
    facts = error.kind.as_dict()
    if error.kind.name == "enum":
        aliases = spec.aliases.get(error.instance_path[0], {}) if error.instance_path else {}
        return did_you_mean(str(error.instance), [*map(str, facts["options"]), *aliases], "values")
    if error.kind.name == "additionalProperties" and not error.instance_path:
        return did_you_mean(facts["unexpected"][0], offered_schema(spec)["properties"], "arguments")
    return _expected(spec, *error.instance_path[:1] or [facts.get("property")])


def _expected(spec: ToolSpec, name: str | None = None) -> str:
    schema = offered_schema(spec)
    if name in schema["properties"]:
        return f"`{name}` must fit {dumps(schema['properties'][name])[:500]}. Ask the person if you do not know it."
    return f"Send one JSON object that fits {dumps(schema)[:500]}."
