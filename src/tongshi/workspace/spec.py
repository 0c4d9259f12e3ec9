"""The base of every definition in a workspace, and validation errors turned into file, line and fix."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Annotated, Any, TypeVar

import regex
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from tongshi import templates
from tongshi.errors import did_you_mean
from tongshi.language.text import Language
from tongshi.people import User
from tongshi.workspace.problems import Origin, Problem, WorkspaceError

_USER_FIELD = regex.compile(r"(?<=\{[{%][^}]{0,300})(?<![\w.'\"])user\.(\w+)")
_USER_FIELDS = {field.name for field in fields(User)}


def wrong(message: str, fix: str, key: str = "") -> PydanticCustomError:
    """For validators. `key` is the part of the value being validated that the problem should point at."""
    return PydanticCustomError("workspace", "{message}", {"message": message, "fix": fix, "key": key})


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = {field.alias or name: field for name, field in cls.model_fields.items()}
        for key in given:
            if key not in known:
                raise wrong(f"unknown key `{key}`", did_you_mean(key, known, "keys"), key)
        # `users:` with nothing after it is an empty list. An empty `allow:` is a slip that must not mean "everyone".
        for key in {"allow", "groups", "approver", "consent"} & given.keys():
            if given[key] is None and known[key].default is None:
                raise wrong(f"`{key}` is empty", "Give it a value, or remove the key.", key)
        return {key: value for key, value in given.items() if value is not None}


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def names_read(value: Any) -> set[str]:
    """The variables that the templates in a value read."""
    return {name for source in strings_in(value) for name in templates.variables(source)}


def _templates(value: Any) -> Any:
    try:
        names_read(value)
    except templates.TemplateError as error:
        raise wrong(str(error), "Check the braces, quotes and filter names.") from None
    for field in (name for source in strings_in(value) for name in _USER_FIELD.findall(source)):
        if field not in _USER_FIELDS:
            hint = did_you_mean(field, _USER_FIELDS, "fields")
            raise wrong(f"`user` has no field `{field}`", f"{hint} Your own go in `user.attributes`.")
    return value


def _expression(source: str) -> str:
    if "{{" in source:
        raise wrong("this is an expression, not a template", "Remove the `{{` and `}}`.")
    _templates(f"{{{{ ({source}) }}}}")
    return source


def _pattern(source: str) -> str:
    try:
        regex.compile(source)
    except regex.error as error:
        raise wrong(f"bad pattern: {error}", r"Put `\` before a literal ( ) [ ] + * or ?.") from None
    return source


def _wording(value: Any) -> Any:
    if isinstance(value, dict) and (not value or value.keys() - {"zh", "en"}):
        raise wrong("a text can be given in `zh` and `en` only", "Write one text, or {zh: …, en: …}.")
    return _templates(value)


def _group(name: str) -> str:
    if "，" in name or "、" in name:
        raise wrong("a Chinese comma does not separate the items of a list", "Write [finance, hr] with a plain comma.")
    return name


Groups = list[Annotated[str, AfterValidator(_group)]]
Template = Annotated[str, AfterValidator(_templates)]
Templates = Annotated[dict[str, Any], AfterValidator(_templates)]
TemplateValue = Annotated[Any, AfterValidator(_templates)]
Wording = Annotated[str | dict[Language, str], BeforeValidator(_wording)]
Expression = Annotated[str, AfterValidator(_expression)]
Pattern = Annotated[str, AfterValidator(_pattern)]

S = TypeVar("S", bound=Spec)


def parse(kind: type[S], value: Any, origin: Origin) -> S:
    try:
        return kind.model_validate(value)
    except ValidationError as error:
        raise WorkspaceError(_problem(details, origin) for details in error.errors()) from None


def _problem(details: ErrorDetails, origin: Origin) -> Problem:
    """Never repeats the value: it may be a secret."""
    place, context = origin.at(*details["loc"]), details.get("ctx", {})
    if details["type"] == "workspace":
        return place.at(context["key"]).problem(context["message"], context["fix"])
    if details["type"] == "missing":
        return place.problem(f"`{details['loc'][-1]}` is missing", f"Add `{details['loc'][-1]}:` here.")
    keys = [key for key in place.base if isinstance(key, str)]
    expected = "Input should be keys with values" if details["type"] in {"model_type", "dict_type"} else details["msg"]
    expected += ", such as [a, b]" if details["type"] == "list_type" else ""
    subject = f"`{keys[-1]}`" if keys else "the file"
    return place.problem(f"{subject} has a wrong value", f"{expected.replace('Input should', 'It should')}.")
