"""The terms by which a text is indexed and searched: words, and pairs of Chinese characters."""

import re
from functools import cache
from importlib.resources import files
from itertools import pairwise

import rjieba
import tantivy

from tongshi.language.numbers import CHINESE_NUMBER, to_int
from tongshi.language.text import HAN, normalise

_HAN_RUN = re.compile(f"[{HAN}]+")
_RUN = re.compile(rf"([{HAN}]+)|(\d+(?:\.\d+)?|[^\W\d_{HAN}]+)")
_GRAM_RUN = re.compile(rf"[{HAN}\d]+")
_UNIT = re.compile(r"\d+|.")
_COUNTED = re.compile(rf"(?<=第){CHINESE_NUMBER}|{CHINESE_NUMBER}(?=个?[年月日天周岁倍元级]|个?小时|个工作日|分钟)")
_STEMMER = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace()).filter(tantivy.Filter.stemmer("english")).build()


def fold(text: str) -> str:
    """One spelling for what people write in several ways: 十年 and 10年 become the same."""
    return _COUNTED.sub(lambda number: str(to_int(number[0])), normalise(text).lower())


def words(folded: str, overlapping: bool = False) -> list[str]:
    """Stemmed words. With `overlapping`, a long Chinese word also gives the words inside it."""
    cut = rjieba.cut_for_search if overlapping else rjieba.cut
    pieces = [" ".join(cut(han)) if han else other for han, other in _RUN.findall(folded)]
    return _STEMMER.analyze(" ".join(pieces))


def subject_words(folded: str) -> list[str]:
    """The words that say what a text is about."""
    return [word for word in words(folded) if word not in _stopwords()]


@cache
def _stopwords() -> frozenset[str]:
    listed = files(__package__).joinpath("stopwords.txt").read_text(encoding="utf-8")
    return frozenset([*listed.split(), *(word for word in words(listed) if word.isascii())])


def grams(folded: str) -> list[str]:
    """Each Chinese character, and each pair of neighbours, where a number counts as one."""
    found = list("".join(_HAN_RUN.findall(folded)))
    for run in _GRAM_RUN.findall(folded):
        found += map("".join, pairwise(_UNIT.findall(run)))
    return found
