"""The people that a message is about. This fills a slot; it never decides who is asking."""

import re

import rjieba

from tongshi.language.text import HAN

_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何高林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘于蒋蔡余杜叶程苏魏吕丁任沈姚卢姜崔钟谭陆汪范金石廖贾夏韦付方白邹孟熊秦邱江尹薛"
    "闫段雷侯龙史陶黎贺顾毛郝龚邵万钱严覃武戴莫孔向汤欧司诸"
)
_HAN_RUN = re.compile(f"[{HAN}]+")
# Where the segmenter sees no name: a surname and a character or two, between an opening verb and 的.
_OWNER = re.compile(rf"(?:^|[ ,查看问下])([{_SURNAMES}][{HAN}]{{1,2}}?) ?的")
_SOMEBODY = re.compile(rf"[小老][{_SURNAMES}]|(?:老板|领导|经理|主管|同事|下属|别人|他们|她们|(?<!其)他|她)(?= ?的)")
_ENGLISH = re.compile(
    r"\b((?:[A-Z][a-z]+ )?[A-Za-z]+)'s\b|\b(?:for|by|of|[Dd]id|[Hh]as) ([A-Z][a-z]+(?: [A-Z][a-z]+)?)\b"
)
_NOT_NAMES = {"what", "where", "how", "it", "that", "who", "let", "there", "here", "when", "week", "month", "company"}
_LEADING_VERB = re.compile(r"^(?:Check|Show|Is|Has|Was|Did|Find|Get|Are|Have) ")
# In 我的报销李娜批了没, 李娜 is not the one whose claim it is.
_ONLY_ACTS = re.compile(
    r"那边|[还都有没是不]{0,3}(?:批|审|签|同意|让|叫|说)| (?:approve|sign|review|ask|said)", re.IGNORECASE
)


class Names:
    def __init__(self, known: dict[str, str]) -> None:
        """`known` maps each lower-case name, alias and id to the person's name."""
        self._known = known
        spellings = sorted(known, key=len, reverse=True)
        alternatives = [rf"(?<![a-z\d]){re.escape(s)}(?![a-z\d])" if s.isascii() else re.escape(s) for s in spellings]
        self._pattern = re.compile("|".join(alternatives) or "(?!)")

    def find(self, text: str) -> list[str]:
        """A name that is not in the directory is given as written, so that it is never taken to mean the asker."""
        text = text.replace("’", "'")
        strangers, mentions = list(dict.fromkeys(_name_like(text))), {}
        for known in dict.fromkeys(self._pattern.findall(text.lower())):
            longer = next((word for word in strangers if word.startswith(known) and f"{word}的" in text), known)
            mentions[longer] = self._known.get(longer, longer)
        named = bool(mentions)
        for word in strangers:
            # Beside a known name, a word must clearly be a second person, and 她 is just that name again.
            second = word[0] not in "他她" and re.search(rf"[和跟与、]{word}|{word} ?(?:[的和跟与、]|'s)", text)
            overlaps = any(spelling in word.lower() or word.lower() in spelling for spelling in mentions)
            if (second or not named) and not overlaps:
                mentions[word.lower()] = word
        ends = {name: text.lower().find(spelling) + len(spelling) for spelling, name in mentions.items()}
        owners = [name for name, end in ends.items() if not _ONLY_ACTS.match(text, end)]
        return owners if owners or re.search(r"我(?!查|看|问)|\b[Mm]y\b", text) else list(ends)


def _name_like(text: str) -> list[str]:
    tagged = [word for run in _HAN_RUN.findall(text) for word, tag in rjieba.tag(run) if tag.startswith("nr")]
    found = [word for word in tagged if 2 <= len(word) <= 4 and word[0] in _SURNAMES and word[0] != word[1]]
    found += [word for word in _OWNER.findall(text) if _could_be_a_name(word)] + _SOMEBODY.findall(text)
    english = [_LEADING_VERB.sub("", match[1] or match[2]) for match in _ENGLISH.finditer(text)]
    return found + [word for word in english if word.lower() not in _NOT_NAMES]


def _could_be_a_name(word: str) -> bool:
    """高铁 and 高铁票 start like names, but the dictionary knows better."""
    first, tag = rjieba.tag(word)[0]
    return len(first) == 1 or tag.startswith("nr")
