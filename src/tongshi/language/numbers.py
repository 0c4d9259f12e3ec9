"""Numbers written in Chinese or English words."""

_DIGITS = {character: value for value, character in enumerate("零一二三四五六七八九")} | {"〇": 0, "两": 2}
_UNITS = {"十": 10, "百": 100, "千": 1000}
_ENGLISH = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905

CHINESE_NUMBER = "[零〇一二两三四五六七八九十百千]{1,8}"
ENGLISH_NUMBER = rf"\b(?:{'|'.join(_ENGLISH)})\b"


def to_int(text: str) -> int:
    """The value of digits, or of a match of CHINESE_NUMBER or ENGLISH_NUMBER."""
    if text.isdecimal():
        return int(text)
    if text.lower() in _ENGLISH:
        return _ENGLISH.index(text.lower())
    if all(character in _DIGITS for character in text):
        return int("".join(str(_DIGITS[character]) for character in text))
    total = digit = 0
    for character in text:
        if character in _UNITS:
            total, digit = total + (digit or 1) * _UNITS[character], 0
        else:
            digit = _DIGITS[character]
    if len(text) > 2 and text[-2] in _UNITS:  # 两千五 is 2500
        digit *= _UNITS[text[-2]] // 10
    return total + digit
