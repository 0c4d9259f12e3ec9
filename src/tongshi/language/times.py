"""Days and spans of days in Chinese and English text: 上周三, 12月3号, 最近两周, last Monday."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from tongshi.language.numbers import CHINESE_NUMBER, ENGLISH_NUMBER, to_int

Days = tuple[date, date]


@dataclass(frozen=True)
class Period:
    text: str
    start: date
    end: date  # exclusive


@dataclass(frozen=True)
class _Calendar:
    today: date
    past: bool  # whether a date that could lie on either side of today, such as 周三, means the one gone by

    def day(self, offset: int) -> Days:
        return _one(self.today + timedelta(offset))

    def week(self, offset: int) -> Days:
        monday = self.today + timedelta(7 * offset - self.today.weekday())
        return monday, monday + timedelta(7)

    def month(self, offset: int) -> Days:
        first = self.today.year * 12 + self.today.month - 1 + offset
        return date(first // 12, first % 12 + 1, 1), date((first + 1) // 12, (first + 1) % 12 + 1, 1)

    def year(self, offset: int) -> Days:
        return date(self.today.year + offset, 1, 1), date(self.today.year + offset + 1, 1, 1)

    def unit(self, name: str, offset: int) -> Days:
        return (self.day, self.week, self.month, self.year)[_UNITS[name.lower()]](offset)

    def recent(self, count: int, unit: str) -> Days:
        days = count * (1, 7, 31, 366)[_UNITS[unit.lower()]]
        return self.today - timedelta(days), self.today + timedelta(1)

    def nearest(self, candidate: Callable[[int], Days]) -> Days:
        """The first of this week's (month's, year's), the one before, and so on that is on the right side of today."""
        for distance in range(9):
            try:
                start, end = candidate(-distance if self.past else distance)
            except ValueError:  # no 31st in this month, no 29 February in this year
                continue
            if start <= self.today if self.past else end > self.today:
                return start, end
        raise ValueError("no such date")

    def weekday(self, week: int | None, first: int, length: int = 1) -> Days:
        def in_week(offset: int) -> Days:
            start = self.week(offset)[0] + timedelta(first)
            return start, start + timedelta(length)

        return self.nearest(in_week) if week is None else in_week(week)

    def written(self, year: str | None, month: int, day: str | None) -> Days:
        def in_year(offset: int) -> Days:
            start = date(self.today.year + offset, month, to_int(day) if day else 1)
            return _one(start) if day else _Calendar(start, self.past).month(0)

        if year is None:
            return self.nearest(in_year)
        return in_year(_OFFSETS[year] if year in _OFFSETS else to_int(year) - self.today.year)

    def day_of_month(self, month: int | None, day: str) -> Days:
        def in_month(offset: int) -> Days:
            return _one(self.month(offset)[0].replace(day=to_int(day)))

        return self.nearest(in_month) if month is None else in_month(month)


def _one(day: date) -> Days:
    return day, day + timedelta(1)


def _offset(word: str | None) -> int | None:
    return None if word is None else _OFFSETS[word.lower()]


def _count(word: str) -> int:
    return 1 if word.lower() == "a" else to_int(word)


def _month(name: str) -> int:
    return _MONTHS.index(name[:3].lower()) + 1


_OFFSETS = {
    "上上": -2,
    "上": -1,
    "本": 0,
    "这": 0,
    "下": 1,
    "下下": 2,
    "last": -1,
    "this": 0,
    "next": 1,
    "大前": -3,
    "前": -2,
    "昨": -1,
    "去": -1,
    "今": 0,
    "明": 1,
    "后": 2,
    "大后": 3,
    "the day before yesterday": -2,
    "yesterday": -1,
    "last night": -1,
    "today": 0,
    "this morning": 0,
    "tomorrow": 1,
    "the day after tomorrow": 2,
}
_UNITS = {"天": 0, "日": 0, "day": 0, "周": 1, "星期": 1, "礼拜": 1, "week": 1, "月": 2, "month": 2, "年": 3, "year": 3}
_WEEKDAYS = {name: day % 7 for day, name in enumerate("一二三四五六日1234567")} | {"天": 6}
_ENGLISH_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]

_N = rf"((?<![\d.-])\d{{1,3}}|{CHINESE_NUMBER})"
_EN_N = rf"(\b\d{{1,3}}|{ENGLISH_NUMBER}|\ba)"
_SIDE = "(上上|下下|(?<![早晚马以线网])上|本|这|(?<![查看问一以线])下)(?:一?个)?"
_WEEK = "(?:周|星期|礼拜)"
_YEAR = r"(?:(\d{4}|[〇零一二三四五六七八九]{4}|[前去今明后])年)?"
_MONTH_NAME = (
    r"\b(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY_NUMBER = r"\b(\d{1,2})(?:st|nd|rd|th)?\b"
_NOT_A_DATE = "(?![线楼门店仓机馆厅]|会议室)"
# 上周三张发票 is three invoices, and 上周三张伟 is Wednesday.
_NOT_A_COUNT = r"(?![个笔共直起些\d]|张[报单票发])"
_DAY_NAME = f"({'|'.join(_ENGLISH_WEEKDAYS)})"
_NEAR_DAY = "(the day (?:before yesterday|after tomorrow)|yesterday|today|tomorrow|last night|this morning)"
_EDGE = r"(?<![A-Za-z\d./-])"

_Rule = Callable[[_Calendar, re.Match[str]], Days]
_RULES: dict[str, _Rule] = {
    rf"{_EDGE}(\d{{4}})[-/.](\d\d?)[-/.](\d\d?)(?![\d-])": lambda c, m: c.written(m[1], int(m[2]), m[3]),
    rf"{_EDGE}(\d\d?)/(\d\d?)(?![\d/])": lambda c, m: c.written(None, int(m[1]), m[2]),
    rf"{_YEAR} ?{_N} ?月份?(?: ?{_N} ?[日号]?)?": lambda c, m: c.written(m[1], to_int(m[2]), m[3]),
    rf"(?:{_SIDE}月的?)?{_N}[号日]{_NOT_A_DATE}": lambda c, m: c.day_of_month(_offset(m[1]), m[2]),
    rf"(?:{_SIDE})?(?:{_WEEK}的?)?{_WEEK}([一二三四五六日天1-7]){_NOT_A_COUNT}": lambda c, m: c.weekday(
        _offset(m[1]), _WEEKDAYS[m[2]]
    ),
    rf"(?:{_SIDE})?周末": lambda c, m: c.weekday(_offset(m[1]), 5, 2),
    rf"{_SIDE}一?(周|星期|礼拜|月)": lambda c, m: c.unit(m[2], _OFFSETS[m[1]]),
    r"(大前|大后|(?<![之以目提])前|昨|今|明|(?<![之以然最])后)[天日]": lambda c, m: c.day(_OFFSETS[m[1]]),
    r"(昨|今|明)[早晚]": lambda c, m: c.day(_OFFSETS[m[1]]),
    r"(前|去|今|明)年": lambda c, m: c.year(_OFFSETS[m[1]]),
    r"(?<!\d)(\d{4})年": lambda c, m: c.year(int(m[1]) - c.today.year),
    rf"{_N}个?(天|周|星期|礼拜|月)[之以]?(前|后)": lambda c, m: c.unit(
        m[2], to_int(m[1]) * (-1 if m[3] == "前" else 1)
    ),
    rf"(?:最近|近|过去|这|前){_N}个?(天|日|周|星期|礼拜|月|年)": lambda c, m: c.recent(to_int(m[1]), m[2]),
    r"[前这]几天|前两天|这两天": lambda c, m: c.recent(1, "周"),
    rf"\b{_NEAR_DAY}\b": lambda c, m: c.day(_OFFSETS[m[1].lower()]),
    rf"\b(?:(last|this|next) (?:week(?:'s| on)? )?)?{_DAY_NAME}(?: (?:of )?(last|this|next) week)?\b": (
        lambda c, m: c.weekday(_offset(m[1] or m[3]), _ENGLISH_WEEKDAYS.index(m[2].lower()))
    ),
    r"\b(last|this|next) weekend\b": lambda c, m: c.weekday(_offset(m[1]), 5, 2),
    r"\b(last|this|next) (week|month|year)\b": lambda c, m: c.unit(m[2], _OFFSETS[m[1].lower()]),
    rf"{_EN_N} (day|week|month)s? ago\b": lambda c, m: c.unit(m[2], -_count(m[1])),
    rf"\b(?:last|past) {_EN_N} (day|week|month|year)s?\b": lambda c, m: c.recent(_count(m[1]), m[2]),
    rf"{_MONTH_NAME} {_DAY_NUMBER}(?:,? (\d{{4}})\b)?": lambda c, m: c.written(m[3], _month(m[1]), m[2]),
    rf"{_DAY_NUMBER} (?:of )?{_MONTH_NAME}(?:,? (\d{{4}})\b)?": lambda c, m: c.written(m[3], _month(m[2]), m[1]),
    rf"\b(?:in|from|for) {_MONTH_NAME}(?! \d\d?(?!\d))(?: (\d{{4}})\b)?": lambda c, m: c.written(
        m[2], _month(m[1]), None
    ),
}
_COMPILED = [(re.compile(pattern, re.IGNORECASE), rule) for pattern, rule in _RULES.items()]
_RANGE_WORD = re.compile(r" ?(?:到|至|~|-|to|until|through) ?", re.IGNORECASE)
_BARE = re.compile(rf"{_WEEK}|{_N}[月号日]|{_DAY_NAME}$", re.IGNORECASE)


def find_periods(text: str, today: date, past: bool = True) -> list[Period]:
    """The periods in a normalised text, in order. Weeks start on Monday; impossible dates are passed over."""
    calendar = _Calendar(today, past)
    matches = [(found, rule) for pattern, rule in _COMPILED for found in pattern.finditer(text)]
    periods: list[Period] = []
    begun = reached = 0
    for found, rule in sorted(matches, key=lambda pair: (pair[0].start(), -pair[0].end())):
        if found.start() < reached:
            continue
        continues = bool(periods and _RANGE_WORD.fullmatch(text, reached, found.start()))
        reached = found.end()
        try:
            # In 上周一到周三 the bare end follows the start; an end such as 昨天 counts from today.
            follows = continues and _BARE.match(found[0])
            start, end = rule(_Calendar(periods[-1].start, False) if follows else calendar, found)
        except (ValueError, OverflowError):
            continue
        if continues and periods[-1].start < end:
            periods[-1] = Period(text[begun:reached], periods[-1].start, end)
        else:
            begun = found.start()
            periods.append(Period(found[0].strip(), start, end))
    return periods
