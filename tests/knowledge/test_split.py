import re

from hypothesis import given
from hypothesis import strategies as st

from tongshi.knowledge.split import MAX_BYTES, split


def sections(text):
    return [section for section, _ in split(text)]


def test_markdown_by_heading_and_article():
    text = "---\ntitle: x\n---\n# 规定\n<!-- 草稿 -->\n## 第一章 总则\n"
    text += "**第一条** 甲。\n\n乙。\n### 第二条 年假\n丙。\n## 附则\n丁。"
    assert split(text) == [
        ("规定 > 第一章 总则 > 第一条", "第一条 甲。\n乙。"),
        ("规定 > 第一章 总则 > 第二条", "第二条 年假\n丙。"),
        ("规定 > 附则", "丁。"),
    ]


def test_plain_text_by_chapter_and_article():
    text = "第一章　总则\r\n　　第一条为了甲，依照\r\n第九条规定办理。\r\n"
    text += "第二章 假期\r\n第一节 年假\r\n第 2 条：乙。\r\n第二条之一 丙。"
    assert sections(text) == [
        "第一章 总则 > 第一条",
        "第二章 假期 > 第一节 年假 > 第2条",
        "第二章 假期 > 第一节 年假 > 第二条之一",
    ]


def test_mentions_bullets_and_articles_that_run_on():
    text = "第一条 依照本办法\n第二条的规定扣款。\n- 第二条 甲。第三条 乙。"
    assert split(text) == [
        ("第一条", "第一条 依照本办法\n第二条的规定扣款。"),
        ("第二条", "- 第二条 甲。"),
        ("第三条", "第三条 乙。"),
    ]


def test_underlined_headings_code_and_english_articles():
    text = "Guide\n=====\n```\n# a comment\n```\nLeave\n---\nArticle 1. Ten days.\nArticle 5 of the law applies."
    assert sections(text) == ["Guide", "Guide > Leave > Article 1"]


@given(
    st.lists(st.lists(st.tuples(st.text("假期工资。；ab .", min_size=1), st.integers(1, 300)), max_size=3), max_size=5)
)
def test_no_text_is_lost_no_passage_is_long_and_articles_stay_apart(articles):
    bodies = [f"第{n}条 " + "\n".join(text * times for text, times in lines) for n, lines in enumerate(articles, 1)]
    passages = split("\n".join(bodies))
    for number, body in enumerate(bodies, 1):
        kept = "".join(text for section, text in passages if section == f"第{number}条")
        assert re.sub(r"\s", "", kept) == re.sub(r"\s", "", body)
    assert all(len(text.encode()) <= MAX_BYTES for _, text in passages)
