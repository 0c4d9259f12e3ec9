"""The values that a message offers for a slot."""

import re
from datetime import date, timedelta
from typing import Any

from tongshi.jsontext import loads
from tongshi.language.numbers import CHINESE_NUMBER, ENGLISH_NUMBER, to_int
from tongshi.language.text import matches, normalise
from tongshi.language.times import find_periods
from tongshi.perceive.names import Names
from tongshi.workspace.flows import Slot

# Stands for a value that the message has but that could not be read, so that the flow asks rather than go without.
UNCLEAR = object()

_DIGITS = r"(?:\d{1,3}(?:,\d{3}){1,4}|\d{1,15})(?:\.\d{1,6})?"
_NUMBER = re.compile(
    rf"(?<![A-Za-z\d.,-])({_DIGITS})(?![\d万千百-]|[.,]\d)|({CHINESE_NUMBER}(?=[天元块件个张次]|$)|{ENGLISH_NUMBER})"
)
_DATE_LIKE = re.compile(r"\d月|(?<![\d.¥$])\d\d?\.\d\d?(?![\d元块万])|[月年][初中底末]|季度|\bQ[1-4]\b|春节|国庆")
_SAME_WORD = re.compile(r"[A-Za-z]{2}|[0-9]{2}")
_LONGEST_NAME = 30
_LONGEST_TEXT = 500
_MOST_VALUES = 20


def candidates(slot: Slot, message: str, today: date, names: Names, answering: bool) -> list[Any]:
    """The distinct values, of which a flow takes one only if there is just one.

    `answering` means that the message replies to the slot's question.
    """
    text = normalise(message)
    # Ids are mostly capitals, and people mostly type them without.
    parts = (_matching(slot.pattern, text) or _matching(slot.pattern, text.upper())) if slot.pattern else [text]
    if slot.type == "text" and not slot.choices:
        return parts if slot.pattern else [message.strip()] if answering else []
    if len(parts) > _MOST_VALUES or any(len(part) > _LONGEST_TEXT for part in parts):
        return [UNCLEAR]
    values = [value for part in parts for value in _typed(slot, part, today, names, answering)]
    return [value for position, value in enumerate(values[:_MOST_VALUES]) if value not in values[:position]]


def _matching(pattern: str, text: str) -> list[str]:
    """A match that starts or ends inside a word or number, as A-3 does in BA-3, is not a value."""
    whole: list[str] = []
    loose: list[str] = []
    for found in matches(pattern, text):
        group = next((n for n, part in enumerate(found.groups(), 1) if part is not None), 0)
        if found[group] and not any(at and _SAME_WORD.match(text, at - 1) for at in found.span()):
            in_an_id = re.search(r"[A-Za-z]-\Z", text[max(found.start(group) - 2, 0) : found.start(group)])
            (loose if in_an_id else whole).append(found[group])
    return list(dict.fromkeys(whole or loose))


def _typed(slot: Slot, text: str, today: date, names: Names, answering: bool) -> list[Any]:
    if slot.choices:
        return _chosen(slot.choices, text.lower())
    periods = find_periods(text, today, slot.prefer == "past")
    if slot.type == "period":
        found = [{"text": p.text, "first": str(p.start), "last": str(p.end - timedelta(1))} for p in periods]
        return found or ([UNCLEAR] if _DATE_LIKE.search(text) else [])
    for period in periods:
        text = text.replace(period.text, " ")
    text = text.strip()
    if slot.type == "number":
        numbers = _NUMBER.findall(text)
        return [loads(re.sub(r"^0+(?=\d)|,", "", digits)) if digits else to_int(words) for digits, words in numbers]
    return names.find(text) or ([text] if (answering or slot.pattern) and 0 < len(text) <= _LONGEST_NAME else [])


def _chosen(choices: dict[str, list[str]], text: str) -> list[str]:
    """Longer spellings are matched first, so that 10号线 is not also 0号线."""
    spellings = {normalise(word).lower(): value for value, others in choices.items() for word in (value, *others)}
    either = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    return [
        spellings[word] for word in re.findall(rf"(?:(?<![a-z])|(?![a-z]))({either})(?:(?<![a-z])|s?(?![a-z]))", text)
    ]
