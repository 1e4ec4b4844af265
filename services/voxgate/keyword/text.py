"""From a text as it was typed to the ways in which it is said.

    >>> spoken("42 Elm St.", "en")
    ((('forty', 'two'), ('four', 'two')), (('elm',),), (('street',), ('saint',)))

A phrase is a row of slots, so its size follows the text's length however many readings it has.
"""

import re
import unicodedata
from functools import cache

import opencc

from voxgate.keyword.numbers import Slot, Words, distinct, number, ordinal

__all__ = ["Phrase", "Slot", "Words", "digits_alone", "is_character", "plain", "spoken", "unspeakable"]

Phrase = tuple[Slot, ...]

_HAN = "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f"
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_TOKEN = re.compile(
    r"(?P<ordinal>\d{1,4})(?:st|nd|rd|th)(?![a-z])"
    r"|(?P<number>\d{1,3}(?:,\d{3})+(?!\d)|\d+)"
    r"|(?P<word>[a-z]+(?:'[a-z]+)*)"
    rf"|(?P<character>[{_HAN}])"
    r"|(?P<symbol>[&@+%#]|(?<=\d)\.(?=\d))"
)
# Letters that Unicode does not split into a base and an accent.
_LETTERS = str.maketrans(
    {"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ð": "th", "þ": "th", "ı": "i", "〇": "零"}
    | dict.fromkeys("’‘ʼʻ`", "'")
)
_NUMERALS = str.maketrans("零一二三四五六七八九", "0123456789")
_SHORT_FORMS = {
    "st": "street|saint",
    "rd": "road",
    "ave": "avenue|ave",
    "av": "avenue",
    "blvd": "boulevard",
    "dr": "drive|doctor",
    "ln": "lane",
    "ct": "court",
    "pl": "place",
    "sq": "square",
    "hwy": "highway",
    "pkwy": "parkway",
    "apt": "apartment|apt",
    "mt": "mount",
    "ft": "fort|feet",
    "mr": "mister",
    "mrs": "missus",
    "ms": "miz|miss",
    "prof": "professor|prof",
    "jr": "junior",
    "sr": "senior",
    "vs": "versus",
    "ii": "two|the second",
    "iii": "three|the third",
    "n": "n|north",
    "s": "s|south",
    "e": "e|east",
    "w": "w|west",
    "sept": "september",
} | {month[:3]: f"{month[:3]}|{month}" for month in _MONTHS}
_SYMBOLS = {
    "en": {"&": "and|", "@": "at|", "+": "|plus", "%": "percent|", "#": "|number", ".": "point|"},
    "zh": {"&": "和|", "@": "at|", "+": "|加", "%": "", "#": "", ".": "点|"},
}


def spoken(text: str, language: str) -> Phrase:
    """Empty when the text holds nothing to say."""
    tokens = [(match.lastgroup, match[match.lastgroup or 0]) for match in _TOKEN.finditer(fold(text))]
    slots: list[Slot] = []
    for index, (kind, token) in enumerate(tokens):
        if kind == "ordinal":
            slots.append((ordinal(token),))
        elif kind == "number":
            digits = token.replace(",", "")
            beside = [word for _, word in tokens[max(index - 1, 0) : index + 2]]
            slots += _day(digits, beside, language) or number(digits, language)
        elif kind == "symbol":
            slots.append(_ways(_SYMBOLS[language][token]))
        else:
            slots.append(_ways(_SHORT_FORMS.get(token, token)))
    return tuple(slot for slot in slots if any(slot))


def digits_alone(text: str) -> str:
    """The digits of a text that has nothing else to say, such as "(02) 555-0100". Otherwise empty."""
    tokens = [match for match in _TOKEN.finditer(fold(text)) if match[0] not in "+#"]
    if all(match.lastgroup == "number" for match in tokens):
        return "".join(match[0] for match in tokens).replace(",", "")
    numerals = "".join(match[0] for match in tokens).translate(_NUMERALS)
    return numerals if numerals.isascii() and numerals.isdigit() and len(numerals) > 2 else ""


def plain(text: str, language: str) -> Words:
    """The commonest reading."""
    return tuple(word for slot in spoken(text, language) for word in slot[0])


def fold(text: str) -> str:
    """Drops the differences of case, width, accents and script, which nobody can hear."""
    split = unicodedata.normalize("NFKD", unicodedata.normalize("NFKC", text).casefold())
    bare = "".join(str(unicodedata.decimal(c, c)) for c in split if not unicodedata.combining(c))
    bare = bare.translate(_LETTERS)
    return bare if bare.isascii() else str(_to_simplified().convert(bare))


def unspeakable(text: str) -> bool:
    """Whether it holds letters of a script that neither language is written in."""
    return any(character.isalpha() for character in _TOKEN.sub("", fold(text)))


def is_character(word: str) -> bool:
    return not word.isascii()


def _day(digits: str, beside: list[str], language: str) -> list[Slot]:
    """A number beside a month is also said as in "May the fourth" and "the fourth of May"."""
    months = [word in _MONTHS or word in (month[:3] for month in _MONTHS) for word in beside]
    if language != "en" or len(digits) > 2 or not any(months):
        return []
    day = ordinal(digits)
    return [distinct([day, ("the", *day) if months[0] else (*day, "of"), *number(digits, language)[0]])]


def _ways(alternatives: str) -> Slot:
    return distinct(tuple(way.split()) for way in alternatives.split("|"))


@cache
def _to_simplified() -> opencc.OpenCC:
    return opencc.OpenCC("t2s")
