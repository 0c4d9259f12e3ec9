"""Which flow a message asks for. A wrong route is worse than none, so a doubt gives none."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from tongshi.language.terms import grams, subject_words, words
from tongshi.language.text import matches, normalise
from tongshi.workspace.flows import FlowSpec

# A request is short. Beyond this, a pattern's match is more likely to be in pasted material.
_LONGEST_REQUEST = 500
_SIMILAR_ENOUGH = 0.5
_CLEAR_LEAD = 0.08

_NEGATED = re.compile(
    r"[^,。;!?]*(?:就|先|暂时|还是)(?:不用|不必|不[办弄做要]|算)了?吧?(?=[,。;!?]|$)"
    r"|(?P<head>(?:(?<!要)不要|(?<!用)不用|不想|不需要|不打算|不必|不是要|不是想|无需|没想|没打算|没说|先不|暂不"
    r"|(?<![特分区类级性个告差识])别(?!的|人))"
    r"[^,。;!?了]?|不[^,。;!?了能到见](?=[^,。;!?了]?了))[^,。;!?了]*了?"
    r"|(?P<english>\b(?:do ?n[o']t|no longer|no need to|not going to|won't|never|rather not|not)"
    r"(?: (?:want|need|wish)(?: to)?)? \w+)[^,.;!?]*",
    re.IGNORECASE,
)
_ABOUT_RULES = re.compile(
    r"政策|规定|制度|规则|规范|办法|条例|标准|条件|要求|是什么意思|有哪些状态"
    r"|流程(?!.*(?:到哪|走完|走到))|一般|通常|谁(?:来)?(?:出|承担)"
    r"|(?:怎么|怎样|如何)(?![还样没了办不,。?]|回事|$)|(?:多久|几天|多少天|多长时间)[之以]?内|需要(?:什么|哪些)"
    r"|\b(?:polic(?:y|ies)|rules?|deadline|usually|normally|who pays|how (?:do|to|does|can|should)"
    r"|how (?:long|many days) (?:do|does))\b",
    re.IGNORECASE,
)
_WHETHER_ALLOWED = re.compile(
    r"(?:能|可以|支持)[^,。;!?]{0,8}[吗么]|能不能|可不可以|多久能|\bcan (?!you\b)", re.IGNORECASE
)
_PARTICULAR = re.compile(r"我|买的|\d|\b(?:my|me)\b", re.IGNORECASE)
_ANOTHER_REQUEST = re.compile(
    r"(?<=....)(?:顺便|另外(?!一)|还有,|再帮我|同时帮我|\band also\b|\balso,|\bby the way\b)", re.IGNORECASE
)
_QUESTION = re.compile(r"\?|吗|什么|怎么|多[少久]|^(?:what|how|why|when|is|can|does)\b", re.IGNORECASE)
_CLAUSE = re.compile(r"[,。;!?]|\. |然后|并且|以及|再|\band\b|\bthen\b")
_VALUES = re.compile(r"[a-z]*-?\d[\da-z-]*")
_COURTESY = re.compile(
    r"请问|请你?|麻烦你?|帮我|帮忙|给我|一下|谢谢|你好|[啊呀呢吧]|\b(?:please|thanks|hi|hello|c(?:an|ould) you)\b"
)


@dataclass(frozen=True)
class Routing:
    flow: FlowSpec | None
    reason: str
    several_requests: bool = False


def asks_or_negates(text: str) -> bool:
    opening = text[:_LONGEST_REQUEST].replace("’", "'")
    return bool(_QUESTION.search(opening) or _NEGATED.search(opening))


def _bare(text: str) -> str:
    return _COURTESY.sub(" ", _VALUES.sub(" ", normalise(text).lower()))


def _subject(text: str) -> set[str]:
    return {word for word in subject_words(_bare(text)) if len(word) > 1}


def _features(text: str) -> set[str]:
    bare = _bare(text)
    english = [word for word in words(bare) if word.isascii()]
    return {*grams(bare), *english, *map(" ".join, pairwise(english))}


class Router:
    def __init__(self, flows: Iterable[FlowSpec]) -> None:
        self._flows = list(flows)
        self._own_words = {
            flow.name: normalise(" ".join(flow.patterns + flow.examples)).lower() for flow in self._flows
        }
        self._examples = [(flow, text, _features(text)) for flow in self._flows for text in flow.examples]
        spread = Counter(feature for _, _, features in self._examples for feature in features)
        # Damped, so that a workspace with five examples weighs words much as one with a thousand does.
        self._unseen = math.log(len(self._examples) + 10)
        self._weights = {feature: self._unseen - 0.5 * math.log(count) for feature, count in spread.items()}
        self._postings: defaultdict[str, list[tuple[int, float]]] = defaultdict(list)
        for number, (_, _, features) in enumerate(self._examples):
            length = self._length(features)
            for feature in features:
                self._postings[feature].append((number, self._weights[feature] ** 2 / length))

    def route(self, text: str) -> Routing:
        """`text` is normalised."""
        if len(text) > _LONGEST_REQUEST:
            return Routing(None, f"longer than {_LONGEST_REQUEST} characters")
        text = text.replace("’", "'")
        matched = [(flow, pattern) for flow in self._flows if (pattern := _matching_pattern(flow, text))]
        if not matched:
            return self._by_example(text)
        doubts = [self._doubt(flow, text) for flow, _ in matched]
        wanted = [
            (flow, pattern)
            for (flow, pattern), doubt in zip(matched, doubts, strict=True)
            if not doubt and ((affirmed := self._affirmed(flow, text)) == text or _matching_pattern(flow, affirmed))
        ]
        if not wanted:
            return Routing(None, doubts[0] or "negated")
        if _ANOTHER_REQUEST.search(text) or (len(wanted) > 1 and _in_separate_clauses([f for f, _ in wanted], text)):
            return Routing(None, "more than one request", several_requests=True)
        if len(wanted) > 1:
            alike = {flow.name: score for score, flow, _ in self._nearest(text)}
            wanted.sort(key=lambda pair: (-alike.get(pair[0].name, 0), -len(pair[1])))
        return Routing(wanted[0][0], f"pattern {wanted[0][1]}")

    def _by_example(self, text: str) -> Routing:
        nearest = self._nearest(text)
        if not nearest or nearest[0][0] < _SIMILAR_ENOUGH:
            return Routing(None, "no pattern matches and no example is close")
        score, flow, example = nearest[0]
        if score < 0.99:
            if len(nearest) > 1 and score - nearest[1][0] < _CLEAR_LEAD:
                return Routing(None, f"as close to {nearest[1][1].name} as to {flow.name}")
            if doubt := self._doubt(flow, text):
                return Routing(None, doubt)
            if self._changes_subject(flow, example, text):
                return Routing(None, f"shaped like the example {example}, but about something else")
            if _ANOTHER_REQUEST.search(text):
                return Routing(None, "more than one request", several_requests=True)
            affirmed = self._affirmed(flow, text)
            if affirmed != text and not any(s >= score and f is flow for s, f, _ in self._nearest(affirmed)):
                return Routing(None, "negated")
        return Routing(flow, f"example {example} ({score:.2f})")

    def _doubt(self, flow: FlowSpec, text: str) -> str | None:
        """A word that the flow's own patterns or examples use is no reason for doubt."""
        marks = [mark[0] for mark in _ABOUT_RULES.finditer(text)]
        if not _PARTICULAR.search(text):
            marks += [mark[0] for mark in _WHETHER_ALLOWED.finditer(text)]
        foreign = [mark for mark in marks if mark.lower() not in self._own_words[flow.name]]
        return f"a question about the rules ({foreign[0].strip()})" if foreign else None

    def _changes_subject(self, flow: FlowSpec, example: str, text: str) -> bool:
        """我的工资到哪了 shares most of its characters with 我的订单到哪了, but not the word that matters."""
        said, meant = _subject(text), _subject(example)
        kept = [word for word in meant if word in said or (not word.isascii() and word in text)]
        return 2 * len(kept) <= len(meant) and any(word not in self._own_words[flow.name] for word in said)

    def _affirmed(self, flow: FlowSpec, text: str) -> str:
        """The text without its negated phrases, but for those the flow itself lists, such as 不想要."""

        def drop(negated: re.Match[str]) -> str:
            head = negated["head"] or negated["english"]
            return negated[0] if head and head.lower() in self._own_words[flow.name] else ","

        return _NEGATED.sub(drop, text)

    def _length(self, features: set[str]) -> float:
        return math.sqrt(sum(self._weights.get(feature, self._unseen) ** 2 for feature in features)) or 1

    def _nearest(self, text: str) -> list[tuple[float, FlowSpec, str]]:
        """Each flow's closest example by cosine, best first."""
        features = _features(text)
        overlap: defaultdict[int, float] = defaultdict(float)
        for feature in features:
            for number, weight in self._postings.get(feature, ()):
                overlap[number] += weight
        length = self._length(features)
        best: dict[str, tuple[float, FlowSpec, str]] = {}
        for number in sorted(overlap, key=lambda n: (-overlap[n], n)):
            flow, example, _ = self._examples[number]
            best.setdefault(flow.name, (overlap[number] / length, flow, example))
        return list(best.values())


def _matching_pattern(flow: FlowSpec, text: str) -> str | None:
    return next((pattern for pattern in flow.patterns if any(matches(pattern, text, ignore_case=True))), None)


def _in_separate_clauses(flows: list[FlowSpec], text: str) -> bool:
    matches = [{flow.name for flow in flows if _matching_pattern(flow, clause)} for clause in _CLAUSE.split(text)]
    return any(one - other and other - one for one in matches for other in matches)
