from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tongshi.language.times import find_periods

TODAY = date(2027, 1, 6)  # a Wednesday


def days(text, past=True):
    return [f"{p.start} {p.end - timedelta(1)}" for p in find_periods(text, TODAY, past)]


@pytest.mark.parametrize(
    ("texts", "first", "last"),
    [
        (
            "查下上周三张伟的|上个星期三|上礼拜3|12月30号|十二月三十日|2026-12-30|上个月30号|30号|12/30",
            "2026-12-30",
            None,
        ),
        ("last Wednesday|Wednesday last week|Dec 30th|30 December 2026|7 days ago|七天前", "2026-12-30", None),
        ("查下周一的|本周一|前天|Monday|the day before yesterday", "2027-01-04", None),
        ("请下周一的假|下星期一|next Monday", "2027-01-11", None),
        ("昨天|昨晚|yesterday", "2027-01-05", None),
        ("上周|上周三张发票|上周一共|上一周|last week|a week ago", "2026-12-28", "2027-01-03"),
        ("上个月|12月份|去年12月|last month|in December", "2026-12-01", "2026-12-31"),
        ("上周一到周三|12月28日至30日|last Monday to Wednesday", "2026-12-28", "2026-12-30"),
        ("最近三天|past 3 days", "2027-01-03", "2027-01-06"),
        ("上周末|last weekend", "2027-01-02", "2027-01-03"),
    ],
)
def test_periods(texts, first, last):
    for text in texts.split("|"):
        assert days(text) == [f"{first} {last or first}"], text


def test_an_open_date_falls_on_the_preferred_side():
    assert (days("周五"), days("周五", past=False)) == (["2027-01-01 2027-01-01"], ["2027-01-08 2027-01-08"])


@pytest.mark.parametrize("text", ["EXP-20240101-001有一点问题", "10号线", "2月30日", "A-12/13", "may I ask", "请3天假"])
def test_what_is_no_date(text):
    assert days(text) == []


@given(
    st.lists(st.sampled_from([*"上下本周月年日号天前后到个十零两二9013-/ ", "星期", "last ", "may ", "week", " ago"])),
    st.dates(),
)
def test_any_text_gives_ordered_periods_taken_from_it(parts, today):
    text = "".join(parts)
    for period in find_periods(text, today):
        assert period.start < period.end
        assert period.text in text
