"""The values that a flow takes from a message."""

import re
from datetime import date, timedelta
from typing import Any

from tongshi.jsontext import loads
from tongshi.language.numbers import CHINESE_NUMBER, ENGLISH_NUMBER, to_int
from tongshi.language.text import normalise, search
from tongshi.language.times import find_periods
from tongshi.perceive.names import Names
from tongshi.workspace.flows import Slot

_DIGITS = r"(?:\d{1,3}(?:,\d{3}){1,4}|\d{1,15})(?:\.\d{1,6})?"
_NUMBER = re.compile(
    rf"(?<![A-Za-z\d.,-])({_DIGITS})(?![\d万千百-]|[.,]\d)|({CHINESE_NUMBER}(?=[天元块件个张次]|$)|{ENGLISH_NUMBER})"
)
_LONGEST_NAME = 30


def extract(slot: Slot, message: str, today: date, names: Names, answering: bool) -> Any:
    """None if the message has no value for the slot. `answering` means that the message replies to its question."""
    text = normalise(message)
    if slot.pattern:
        # Ids are mostly capitals, and people mostly type them without.
        found = search(slot.pattern, text) or search(slot.pattern, text.upper())
        if not found:
            return None
        text = next((group for group in found.groups() if group is not None), found[0])
    if slot.choices:
        return _chosen(slot.choices, text.lower())
    periods = find_periods(text, today, slot.prefer == "past") if slot.type != "text" else []
    if slot.type == "period":
        if not periods:
            return None
        first = periods[0]
        return {"text": first.text, "first": str(first.start), "last": str(first.end - timedelta(1))}
    for period in periods:
        text = text.replace(period.text, " ")
    if slot.type == "number":
        numbers = _NUMBER.findall(text.strip())
        if len(numbers) != 1:
            return None
        return loads(re.sub(r"^0+(?=\d)|,", "", numbers[0][0])) if numbers[0][0] else to_int(numbers[0][1])
    if slot.type == "person":
        return names.find(text) or (
            text.strip() if (answering or slot.pattern) and len(text) <= _LONGEST_NAME else None
        )
    return text if slot.pattern else message.strip() if answering else None


def _chosen(choices: dict[str, list[str]], text: str) -> str | None:
    """The choice with the longest spelling in the text."""
    spellings = [(normalise(word).lower(), value) for value, others in choices.items() for word in (value, *others)]
    present = [
        (len(word), value) for word, value in spellings if re.search(rf"(?<![a-z]){re.escape(word)}s?(?![a-z])", text)
    ]
    return max(present)[1] if present else None
