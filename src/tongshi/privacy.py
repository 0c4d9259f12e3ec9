"""Masking of personal numbers and credentials, before a model, a log or a cache sees them."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

REDACTED = "[redacted]"
_SHORTEST_SECRET = 6

_NUMBER = re.compile(
    r"""(?=[\d+(])(?:(?<![0-9A-Za-z_*])(?<![0-9A-Z][-.])|(?i:(?<=tel)|(?<=phone)|(?<=mobile)))(?:
        (?P<citizen>[1-9]\d{5}(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])\d{3}[\dXx]|\d{3}-\d\d-\d{4})
      | (?P<card>[2-6]\d{14,18}|[2-6]\d{3}(?:[ -]\d{4}){3}(?:[ -]\d{1,3})?|3[47]\d\d[ -]\d{6}[ -]\d{5})
      | (?P<phone>(?:\+?86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4}|\+\d{1,3}(?:[ -]?\(?\d\)?){7,12}
                  |0\d{2,3}-\d{7,8}|\(\d{3}\)[ ]?\d{3}-\d{4}|[2-9]\d\d-\d{3}-\d{4})
    )(?![0-9A-Za-z_]|[-.]\d)""",
    re.VERBOSE,
)
_DIGIT_RUN = re.compile(r"\d[\d ()-]{5,}[\dXx]")
_DIGIT = re.compile(r"[\dXx]")
_MASKED = re.compile(r"\*{3}[* ()-]{0,24}\d[ -]?\d[ -]?\d[ -]?[\dXx](?!\d)")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|[- .]")
_PERSONAL_KEY = re.compile(
    r"phone|mobile|(?:^|_)(?:tel|ssn|iban|card|bank)(?:_(?:id|no|num|number|account))?$|id_?(?:card|number|no$)"
    r"|(?:national|citizen)_id|passport|(?:account|contact|cell)_(?:no$|num)|手机|电话|身份证|证件号|卡号|银行账[号户]|护照"
)
# Order numbers and large sums can look like cards and phones, and masking them would spoil the answer.
_RECORD_KEY = re.compile(
    r"(?:^|_)(?:ids?|no|sku|order|serial|tracking|amount|total|price|balance|revenue)(?:_number)?$|[单编]号|金额"
)
_SECRET_KEY = re.compile(
    r"passw(?:or)?d|passphrase|secret$|credential|authorization|cookie|(?:api|access|private|secret)_?key"
    r"|(?:^|access|refresh|api|auth|bearer|session|private|bot|user)_?token$|密码|密钥|口令"
)


@lru_cache(maxsize=4096)
def _snake(key: str) -> str:
    return _WORD_START.sub("_", key).lower()


@lru_cache(maxsize=4096)
def names_secret(key: str) -> bool:
    return bool(_SECRET_KEY.search(_snake(key)))


def looks_masked(text: str) -> bool:
    return text == REDACTED or ("***" in text and bool(_MASKED.search(text)))


def _last_four(number: str) -> str:
    return _DIGIT.sub("*", number, count=len(_DIGIT.findall(number)) - 4)


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return sum(sum(divmod(digit * 2, 10)) if place % 2 else digit for place, digit in enumerate(digits)) % 10 == 0


def _mask_number(found: re.Match[str]) -> str:
    card = found["card"]
    # UnionPay numbers, which start with 62, do not all carry a check digit.
    return found[0] if card and not (card.startswith("62") or _passes_luhn(card)) else _last_four(found[0])


class Masker:
    """Hides ID, phone and card numbers but for their last four digits, and credentials wholly."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets = sorted({secret for secret in secrets if len(secret) >= _SHORTEST_SECRET}, key=len, reverse=True)

    def text(self, text: str) -> str:
        return _NUMBER.sub(_mask_number, self._redact(text))

    def value(self, value: Any, unmasked: Collection[str] = (), key: str = "") -> Any:
        """A masked copy of a JSON value. Fields named in `unmasked` keep all but the workspace's own credentials."""
        if value and value is not True and key not in unmasked and names_secret(key):
            return REDACTED
        if isinstance(value, dict):
            # Two numbers used as keys may end alike, so the position keeps them apart.
            names = [
                name if (masked := self.text(name)) == name else f"{masked} #{n}" for n, name in enumerate(value, 1)
            ]
            return {
                shown: self.value(item, unmasked, name)
                for shown, (name, item) in zip(names, value.items(), strict=True)
            }
        if isinstance(value, list):
            return [self.value(item, unmasked, key) for item in value]
        whole = int(value) if isinstance(value, float) and value.is_integer() else value
        if not isinstance(whole, str | int) or len(text := str(whole)) < _SHORTEST_SECRET:
            return value
        masked = self._redact(text) if key in unmasked else self._field(_snake(key), text)
        return value if masked == text else masked

    def _field(self, key: str, text: str) -> str:
        if _PERSONAL_KEY.search(key):
            return _DIGIT_RUN.sub(lambda run: _last_four(run[0]), self._redact(text))
        if (number := _NUMBER.fullmatch(text)) and not number["citizen"] and _RECORD_KEY.search(key):
            return self._redact(text)
        return self.text(text)

    def _redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, REDACTED)
        return text


def without_secrets(value: Any, unmasked: Collection[str]) -> Any:
    """A copy for the eyes of the person who supplied it: numbers stay, passwords do not."""
    if isinstance(value, dict):
        return {
            key: REDACTED if names_secret(key) and key not in unmasked else without_secrets(item, unmasked)
            for key, item in value.items()
        }
    return [without_secrets(item, unmasked) for item in value] if isinstance(value, list) else value
