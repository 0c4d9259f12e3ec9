"""Whole messages with a fixed meaning. Anything more, such as 确认一下金额, is not one of them."""

import re
from dataclasses import dataclass

from tongshi.language.numbers import CHINESE_NUMBER, to_int

_END = r"[ .。!~]*"
_DECISION = re.compile(
    r"(?:(?P<yes>确认|確認|确定|確定|同意|是的?|confirm|approve|yes|y)|(?P<no>取消|拒绝|不同意|否|不|cancel|decline|no|n)"
    rf"|好的?|可以|行|嗯+|ok|okay|sure)(?: ?#?(?P<number>\d{{1,6}}))?{_END}",
    re.IGNORECASE,
)
_EXPLICIT = re.compile("确认|確認|取消|confirm|cancel|approve|decline", re.IGNORECASE)
_GIVE_UP = re.compile(
    rf"(?:取消|算了|不[用要]了?|不[查办退]了|都不是|退出"
    rf"|cancel|stop|no,? thanks|don't|none|never ?mind|forget it)吧?{_END}",
    re.IGNORECASE,
)
_PERSON = re.compile(
    rf"(?:我要|我想|请|帮我)?(?:转|找)?人工(?:客服|服务)?{_END}"
    rf"|(?:i want to )?(?:talk|speak) to a (?:person|human){_END}",
    re.IGNORECASE,
)
_LAST = re.compile(rf"(?:最后(?:一|那)?[个项条单笔]|(?:the )?last one){_END}", re.IGNORECASE)
_ORDINALS = ["first", "second", "third", "fourth", "fifth"]
_CHOICE = re.compile(
    rf"(?:选|就|要|the |number |#)?第?(\d{{1,3}}|{CHINESE_NUMBER}|{'|'.join(_ORDINALS)})"
    rf"(?:[个项条单笔位件]| one)?吧?{_END}",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Decision:
    approve: bool | None  # None for a word such as 好的, which may only mean "I see"
    number: int | None
    explicit: bool  # 确认 speaks of a card, where "yes" could answer anything


def decision(text: str) -> Decision | None:
    if not (found := _DECISION.fullmatch(text)):
        return Decision(False, None, explicit=False) if gives_up(text) else None
    approve = True if found["yes"] else False if found["no"] else None
    return Decision(approve, int(found["number"]) if found["number"] else None, bool(_EXPLICIT.match(text)))


def gives_up(text: str) -> bool:
    return bool(_GIVE_UP.fullmatch(text))


def wants_a_person(text: str) -> bool:
    return bool(_PERSON.fullmatch(text))


def choice(text: str, labels: list[str]) -> int | None:
    """The option that a message picks, by its number or by words that only one option has."""
    if _LAST.fullmatch(text):
        return len(labels) - 1
    if found := _CHOICE.fullmatch(text):
        word = found[1].lower()
        number = _ORDINALS.index(word) + 1 if word in _ORDINALS else to_int(word)
        if 1 <= number <= len(labels):
            return number - 1
    parts = {part for part in re.split(r"[\s,.。!]+|那[个位单]|的|吧|就是|我要|是", text.lower()) if len(part) > 1} - {
        "the",
        "one",
    }
    matching = [n for n, label in enumerate(labels) if parts and all(part in label.lower() for part in parts)]
    return matching[0] if len(matching) == 1 else None
