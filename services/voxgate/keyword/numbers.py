"""The ways in which a run of digits is said, in English and in Mandarin."""

import re
from collections.abc import Iterable
from itertools import groupby

import cn2an
from num2words import num2words

Words = tuple[str, ...]
"""Lower-case English words and single simplified characters."""
Slot = tuple[Words, ...]
"""The ways to say one part of a text, commonest first. An empty way lets the part go unsaid."""

DIGIT_NAMES: dict[str, tuple[tuple[str, ...], ...]] = {
    "en": (("zero", "oh"), *((name,) for name in "one two three four five six seven eight nine".split())),  # noqa: SIM905
    "zh": (("零",), ("一", "幺"), ("二", "两"), *((name,) for name in "三四五六七八九")),
}
# A longer number is said digit by digit, unless it is a round one.
_QUANTITY_DIGITS = 4
_ROUND_DIGITS = 12
_REPEATS = {2: "double", 3: "triple"}
DIGIT_WORDS = frozenset(_REPEATS.values()).union(*DIGIT_NAMES["en"], *DIGIT_NAMES["zh"])


def digit_by_digit(digits: str, language: str) -> list[Slot]:
    """One slot a digit, but for short English runs, which may be "double five"."""
    slots: list[Slot] = []
    for digit, run in groupby(digits):
        names, count = DIGIT_NAMES[language][int(digit)], len(list(run))
        while count:
            size = 1 if language == "zh" else 3 if count == 3 else min(count, 2)
            ways = [(name,) * size for name in names]
            if size > 1:
                ways += [(_REPEATS[size], name) for name in names]
            if size == 3:
                ways += [way for n in names for way in (("double", n, n), (n, "double", n))]
            slots.append(tuple(ways))
            count -= size
    return slots


def number(digits: str, language: str) -> list[Slot]:
    """Digit by digit or as a quantity: 1984 is also "nineteen eighty-four" and 一千九百八十四."""
    singly = digit_by_digit(digits, language)
    is_round = len(digits) <= _ROUND_DIGITS and len(digits.rstrip("0")) <= 2 and digits[0] != "0"
    if len(digits) > _QUANTITY_DIGITS and not is_round:
        return singly
    quantities = _english_quantities(digits) if language == "en" else _mandarin_quantities(digits)
    if len(digits) > _QUANTITY_DIGITS:
        return [distinct([*quantities, tuple(word for slot in singly for word in slot[0])])]
    spelt: list[Words] = [()]
    for slot in singly:
        spelt = [start + way for start in spelt for way in slot]
    return [distinct([*quantities, *spelt])]


def ordinal(digits: str) -> Words:
    return _words(num2words(int(digits), to="ordinal"))


def distinct(ways: Iterable[Words]) -> Slot:
    return tuple(dict.fromkeys(ways))


def _english_quantities(digits: str) -> list[Words]:
    ways = []
    if len(digits) in (3, 4) and digits[0] != "0":
        head, tail = _words(num2words(int(digits[:-2]))), _words(num2words(int(digits[-2:])))
        if digits[-2] != "0":
            ways.append(head + tail)
        elif digits[-1] != "0":
            ways.append((*head, "oh", *tail))
        elif digits[-3] != "0":
            ways.append((*head, "hundred"))
    if digits[0] != "0":
        whole = _words(num2words(int(digits)))
        ways += [whole, tuple(word for word in whole if word != "and")]
        if whole[:2] in (("one", "hundred"), ("one", "thousand")):
            ways.append(("a", *whole[1:]))
    elif len(digits) == 2:
        # A month or a day, as in 07/04.
        ways.append(_words(num2words(int(digits))))
    return ways


def _mandarin_quantities(digits: str) -> list[Words]:
    if digits[0] == "0" and len(digits) != 2:
        return []
    whole = cn2an.an2cn(int(digits))
    return [tuple(whole), tuple(re.sub("(?<!十)二(?=[百千万亿])", "两", whole))]


def _words(text: str) -> Words:
    return tuple(re.findall("[a-z]+", text))
