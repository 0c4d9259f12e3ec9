import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tongshi.language.numbers import to_int
from tongshi.language.phrases import catalogue
from tongshi.language.text import decode, language_of, matches, normalise


def test_numbers():
    written = {
        "十": 10,
        "十五": 15,
        "两百": 200,
        "一百零三": 103,
        "一千二百六十": 1260,
        "两千五": 2500,
        "二〇二七": 2027,
    }
    assert {text: to_int(text) for text in written} == written


@given(
    st.text("Leave policy.\n"), st.text("剧嘲纠居张伟", min_size=2), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])
)
def test_unicode_is_never_taken_for_something_else(english, chinese, encoding):
    assert decode((english + chinese + english).encode(encoding)) == english + chinese + english


def test_a_stray_nul_is_text_and_noise_is_not():
    assert (decode(b"a\0b"), decode(b""), decode(bytes(range(256)) * 9)) == ("a\0b", "", None)


def test_normalise():
    assert normalise(" Ａ－１\u200b，\n好 ") == "A-1, 好"


@pytest.mark.parametrize(
    ("text", "language"), [("VPN怎么连", "zh"), ("What about 张伟's claim?", "en"), ("A-1001", None), ("2", None)]
)
def test_language(text, language):
    assert language_of(text) == language


def test_a_pattern_that_backtracks_without_end_matches_nothing():
    assert not any(matches(r"^(a|a?)+(?=b)\1$", "a" * 400 + "!"))


def test_every_phrase_has_both_languages_with_the_same_blanks():
    for key, texts in catalogue().items():
        blanks = {
            language: {name for _, name, _, _ in string.Formatter().parse(t) if name} for language, t in texts.items()
        }
        assert blanks.keys() == {"zh", "en"}, key
        assert blanks["zh"] == blanks["en"], key
