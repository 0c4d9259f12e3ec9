"""How well a passage meets a question. A search always has a best hit, however poor, so rank alone cannot say."""

import math
import re
from collections.abc import Callable

from tongshi.language.terms import subject_words, words

# The share of a question's weight that a passage must hold to be quoted as its answer.
ENOUGH = 0.4

_CLAUSE_END = re.compile(r"[。;!?]|\. ")
_ASKS_AMOUNT = re.compile(
    r"(?:几|多少)个?(小时|工作日|[天日月年周倍岁次元])|how many (\w+?)s?\b|(多久|多长时间|how long)"
)
_SAME_UNIT = {"天": "[天日]", "日": "[天日]", "岁": "周?岁"}
_ANY_DURATION = "(?:[天日周月年]|小时|工作日|(?:working |business )?(?:hour|day|week|month|year))"


class Question:
    """The words that carry a question's subject, the rarer the heavier. One the documents lack weighs most."""

    def __init__(self, folded: str, share_with: Callable[[str], float]) -> None:
        weights = {word: -math.log(share_with(word)) * _size(word) for word in subject_words(folded)}
        self._weights = {word: weight / sum(weights.values()) for word, weight in weights.items()}
        asked = _ASKS_AMOUNT.search(folded)
        unit = asked and (_ANY_DURATION if asked[3] else _SAME_UNIT.get(asked[1], re.escape(asked[1] or asked[2])))
        self._amount = re.compile(rf"\d ?个?(?:[a-z]+ )?{unit}") if unit else None

    def coverage(self, passage: str) -> float:
        """The share of the question that the passage holds, from 0 to 1."""
        stems = set(words(passage)) if any(word.isascii() for word in self._weights) else set()
        return sum(
            weight * (word in stems if word.isascii() else _part_in(word, passage))
            for word, weight in self._weights.items()
        )

    def directness(self, passage: str) -> float:
        """The best coverage by one clause. If the question asks "how many days", it should also give some."""
        return max(
            self.coverage(clause) * (0.5 if self._amount and not self._amount.search(clause) else 1)
            for clause in _CLAUSE_END.split(passage)
        )


def _size(word: str) -> float:
    """A lone character or a figure says little about the subject."""
    return 0.4 if len(word) == 1 or word[0].isdigit() else 1


def _part_in(word: str, passage: str) -> float:
    """People shorten Chinese words (年假 for 年休假, 社保 for 社会保险) and build on them (加班费 on 加班)."""
    if word in passage:
        return 1
    if len(word) == 1:
        return 0
    if all(character in passage for character in word) and re.search(".{0,2}".join(word[:6]), passage):
        return 0.8
    pairs = [word[start : start + 2] for start in range(len(word) - 1)]
    by_characters = sum(character in passage for character in word) / len(word)
    return max(sum(pair in passage for pair in pairs) / len(pairs), 0.3 * by_characters)
