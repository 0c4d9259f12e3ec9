"""The person that a message names. This fills a slot; it never decides who is asking."""

import re

import rjieba

from tongshi.language.text import HAN

_SURNAMES = set(
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何高林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘于蒋蔡余杜叶程苏魏吕丁任沈姚卢姜崔钟谭陆汪范金石廖贾夏韦付方白邹孟熊秦邱江尹薛"
    "闫段雷侯龙史陶黎贺顾毛郝龚邵万钱严覃武戴莫孔向汤欧司诸小老"
)
_HAN_RUN = re.compile(f"[{HAN}]+")
_ENGLISH = re.compile(r"\b([A-Z][a-z]+(?: [A-Z][a-z]+)?)'s\b|\b(?:for|by|of|did|has) ([A-Z][a-z]+(?: [A-Z][a-z]+)?)\b")
_NOT_NAMES = {"What", "Where", "How", "It", "That", "Who", "Let", "There", "Here", "When"}
_LEADING_VERB = re.compile(r"^(?:Check|Show|Is|Has|Was|Did|Find|Get|Are|Have) ")


class Names:
    def __init__(self, known: dict[str, str]) -> None:
        """`known` maps each lower-case name, alias and id to the person's name."""
        self._known = known
        spellings = sorted(known, key=len, reverse=True)
        alternatives = [rf"(?<![a-z\d]){re.escape(s)}(?![a-z\d])" if s.isascii() else re.escape(s) for s in spellings]
        self._pattern = re.compile("|".join(alternatives) or "(?!)")

    def find(self, text: str) -> str | None:
        """A name that is not in the directory is given as written, so that it is never taken to mean the asker."""
        text = text.replace("’", "'")
        tagged = [word for run in _HAN_RUN.findall(text) for word, tag in rjieba.tag(run) if tag.startswith("nr")]
        strangers = [word for word in tagged if 2 <= len(word) <= 4 and word[0] in _SURNAMES]
        if known := self._pattern.search(text.lower()):
            longer = [word for word in strangers if word.startswith(known[0]) and f"{word}的" in text]
            return self._known.get(longer[0], longer[0]) if longer else self._known[known[0]]
        english = [_LEADING_VERB.sub("", found[1] or found[2]) for found in _ENGLISH.finditer(text)]
        return next((name for name in strangers + english if name not in _NOT_NAMES), None)
