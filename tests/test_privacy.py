import pytest
from hypothesis import given
from hypothesis import strategies as st

from tongshi.privacy import Masker, looks_masked

masker = Masker(["s3cret-value"])


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("电话13812345678。", "电话*******5678。"),
        ("Tel13812345678", "Tel*******5678"),
        ("+86 138 1234 5678", "+** *** **** 5678"),
        ("13812345678/13900001111", "*******5678/*******1111"),
        ("call (415) 555-0132", "call (***) ***-0132"),
        ("身份证11010519491231002X", "身份证**************002X"),
        ("4111 1111 1111 1111", "**** **** **** 1111"),
        ("6222021234567890123", "***************0123"),
    ],
)
def test_numbers_keep_their_last_four(text, masked):
    assert masker.text(text) == masked
    assert looks_masked(masked)


@pytest.mark.parametrize(
    "text", ["EXP-20240101-001", "A-13812345678", "1798761600000", "2027-01-02 10:00", "0.13812345678"]
)
def test_other_numbers_stay(text):
    assert masker.text(text) == text


def test_the_name_of_a_field_counts():
    record = {
        "mobilePhone": 5550132,
        "order_no": "4111111111111111",
        "revenue": 13800000000,
        "id": "11010519491231002X",
    }
    record |= {"contact_no": "13812345678", "tel": 13812345678.0, "by": {"13812345678": 1}, "credentials": {"v": 1}}
    record |= {"access_token": "abc", "file_token": "abc", "notes": [{"text": "key s3cret-value"}]}
    assert masker.value(record) == record | {
        "mobilePhone": "***0132",
        "id": "**************002X",
        "contact_no": "*******5678",
        "tel": "*******5678",
        "by": {"*******5678 #1": 1},
        "credentials": "[redacted]",
        "access_token": "[redacted]",
        "notes": [{"text": "key [redacted]"}],
    }


@given(st.from_regex(r"1[3-9][0-9]{9}", fullmatch=True), *[st.text("电话，。 (:/", max_size=4)] * 2)
def test_a_mobile_number_is_masked_wherever_it_stands(number, before, after):
    masked = masker.text(before + number + after)
    assert masked == f"{before}*******{number[-4:]}{after}" == masker.text(masked)
