"""Sandboxed Jinja. A value is escaped for the place it lands in and is never rendered a second time."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any, Literal
from urllib.parse import quote

import jinja2
from jinja2 import meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from tongshi.errors import TongshiError
from tongshi.jsontext import dumps

Place = Literal["text", "url"]
Scope = Mapping[str, Any]

_WHOLE = re.compile(r"\{\{-?((?:(?!\{\{|\}\}).)+?)-?\}\}", re.DOTALL)
_OPTIONAL = re.compile(r"\s*(?:args\.)?\w+\s*")
_TAG_START = re.compile(r"\{[{%#]")
# What an expression can raise on data of an unexpected shape.
_DATA_ERRORS = (jinja2.TemplateError, TypeError, ValueError, LookupError, ArithmeticError, AttributeError)


class TemplateError(TongshiError):
    code = "template_error"


class _Sandbox(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        # `order.items` means the order's items, not the method of a dict.
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


def _as_data(value: Any) -> Any:
    """Raises where part of a value is absent, or is a method, as `order.items` is for an order without items."""
    if isinstance(value, dict):
        return {key: _as_data(item) for key, item in value.items()}
    if isinstance(value, list | Iterator | tuple | range):
        return [_as_data(item) for item in value]
    if isinstance(value, jinja2.Undefined):
        return str(value)  # raises, but for an `if` with no `else`
    if callable(value):
        raise ValueError(f"there is no field `{getattr(value, '__name__', value)}`")
    return value


def as_text(value: Any) -> str:
    value = _as_data(value)
    if value is None:
        return ""
    return dumps(value) if isinstance(value, bool | dict | list) else str(value)


@lru_cache
def _sandbox(place: Place) -> _Sandbox:
    finalize = as_text if place == "text" else lambda value: quote(as_text(value), safe="")
    return _Sandbox(undefined=jinja2.StrictUndefined, finalize=finalize, keep_trailing_newline=True)


@lru_cache(maxsize=16384)
def _template(source: str, place: Place) -> jinja2.Template:
    return _sandbox(place).from_string(source)


@lru_cache(maxsize=16384)
def _expression(source: str) -> Callable[[Scope], Any]:
    return _sandbox("text").compile_expression(source, undefined_to_none=False)


def render(source: str, scope: Scope, place: Place = "text") -> str:
    if "{" not in source:
        return source
    try:
        return _template(source, place).render(scope)
    except _DATA_ERRORS as error:
        raise TemplateError(f"A template could not be filled in: {error}") from error


def evaluate(expression: str, scope: Scope) -> Any:
    """The value of an expression, which is a `jinja2.Undefined` if it names something absent."""
    try:
        value = _expression(expression)(scope)
        return value if is_absent(value) else _as_data(value)
    except _DATA_ERRORS as error:
        raise TemplateError(f"`{expression.strip()}` could not be worked out: {error}") from error


def holds(expression: str, scope: Scope) -> bool:
    return bool(evaluate(f"true if ({expression}) else false", scope))


def fill(value: Any, scope: Scope) -> Any:
    """Render every string of a JSON value. A string that is one `{{ … }}` keeps the type of its value.

    A key or item is left out if its value is an absent argument or slot, or an `if` with no `else`.
    Anything else that is absent is an error: dropping it would send a request that nobody wrote.
    """
    if isinstance(value, str):
        if not (whole := _WHOLE.fullmatch(value)):
            return render(value, scope)
        filled = evaluate(whole[1], scope)
        if isinstance(filled, jinja2.StrictUndefined) and not _OPTIONAL.fullmatch(whole[1]):
            raise TemplateError(f"`{whole[1].strip()}` has no value.")
        return filled
    if isinstance(value, dict):
        return {key: filled for key, item in value.items() if not is_absent(filled := fill(item, scope))}
    if isinstance(value, list):
        return [filled for item in value if not is_absent(filled := fill(item, scope))]
    return value


def is_absent(value: Any) -> bool:
    return isinstance(value, jinja2.Undefined)


@lru_cache(maxsize=16384)
def variables(source: str) -> frozenset[str]:
    """The names a template reads. Raises TemplateError if it cannot be compiled."""
    if "{" not in source:
        return frozenset()
    try:
        return frozenset(meta.find_undeclared_variables(_sandbox("text").parse(source)))
    except jinja2.TemplateSyntaxError as error:
        raise TemplateError(f"the template is not valid Jinja: {error.message}") from error


def expression_variables(expression: str) -> frozenset[str]:
    return variables(f"{{{{ ({expression}) }}}}")


def literal(text: str) -> str:
    """A template that renders as exactly this text."""
    return _TAG_START.sub(lambda tag: f"{{{{ '{tag[0]}' }}}}", text)
