"""The product's own sentences, kept in `phrases.yaml`."""

from functools import cache
from importlib.resources import files

import yaml

from tongshi.language.text import Language

Localised = str | dict[Language, str]


@cache
def catalogue() -> dict[str, dict[Language, str]]:
    phrases: dict[str, dict[Language, str]] = yaml.load(
        files(__package__).joinpath("phrases.yaml").read_bytes(), yaml.CSafeLoader
    )
    return phrases


def phrase(key: str, language: Language, /, **values: object) -> str:
    return catalogue()[key][language].format(**values)


def localised(text: Localised, language: Language) -> str:
    """A workspace's text in this language, or in the only one it has."""
    return text if isinstance(text, str) else text.get(language) or next(iter(text.values()))
