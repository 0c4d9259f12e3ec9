"""Text as it is read and compared."""

import codecs
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

import regex
from bs4 import UnicodeDammit

Language = Literal["zh", "en"]

HAN = "\u3400-\u9fff\U00020000-\U0003134f"
_HAN_CHARACTER = re.compile(f"[{HAN}]")
_ENGLISH_WORD = re.compile(r"(?<![\w-])[A-Za-z][a-z']+(?![\w-])|\bI\b")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_PATTERN_SECONDS = 0.1


def decode(data: bytes) -> str | None:
    """The text of a file, or None if it is not text."""
    if not data.removeprefix(codecs.BOM_UTF8):
        return ""
    text = UnicodeDammit(data, user_encodings=["utf-8", "gb18030", "cp1252"]).unicode_markup
    # A stray NUL does not make a text binary.
    return None if text is None or text.rstrip("\0").count("\0") > 2 + len(text) / 1000 else text


def normalise(text: str) -> str:
    """Full-width forms become plain, invisible marks go, and white space is single."""
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).split())


def language_of(text: str) -> Language | None:
    """None where the text gives no hint, as with a bare order number."""
    characters, words = len(_HAN_CHARACTER.findall(text)), len(_ENGLISH_WORD.findall(text))
    if not characters and not words:
        return None
    return "zh" if characters > words else "en"


def matches(pattern: str, text: str, ignore_case: bool = False) -> "Iterator[regex.Match[str]]":
    """The matches of a workspace's own pattern. One that backtracks without end has none."""
    try:
        yield from _compiled(pattern, ignore_case).finditer(text, timeout=_PATTERN_SECONDS)
    except TimeoutError:
        return


@lru_cache(maxsize=16384)
def _compiled(pattern: str, ignore_case: bool) -> "regex.Pattern[str]":
    return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
