"""Strings of digits: as they should be said, and with the mistakes that must be caught."""

from collections.abc import Sequence
from functools import cache

from voxgate.keyword.hmm.grammar import Grammar, Place, Ways
from voxgate.keyword.numbers import DIGIT_NAMES, Words

OTHER_DIGIT = -1
"""The `choice` of a word that is not the expected digit."""

_REPEATS = {"en": ((2, "double"), (3, "triple")), "zh": ()}
# A telephone band hides most of these sounds, and a noise gate takes the rest.
_FAINT = {"F", "K", "S", "T", "TH", "V", "Z"}
_LOST_SOUND_WEIGHT = -2.0
# Many accents drop the R of "four", and have no TH.
_ACCENTS = {"four": ("F+v AO", "F+v OW"), "three": ("T R+v IY", "S R+v IY", "F R+v IY")}
_ACCENT_WEIGHT = -1.0
# "Oh" is a single vowel, which fits a part of almost any digit.
_OH_WEIGHT = -5.0


def english_ways(name: str, ways: Ways, units: Sequence[str]) -> Ways:
    """Among only ten rivals, a digit can be allowed more ways than a word that faces any speech."""
    accents = [tuple(map(units.index, accent.split())) for accent in _ACCENTS.get(name, ())]
    weights = dict.fromkeys(accents, _ACCENT_WEIGHT)
    weights |= {way: weight + _OH_WEIGHT * (name == "oh") for way, weight in ways}
    for edge, rest in ((0, slice(1, None)), (-1, slice(-1))):
        for way, weight in list(weights.items()):
            if units[way[edge]].split("+")[0] in _FAINT and len(way) > 2:
                lost = weight + _LOST_SOUND_WEIGHT
                weights[way[rest]] = max(lost, weights.get(way[rest], lost))
    return list(weights.items())


def add_digits(grammar: Grammar, digits: str, language: str) -> list[int]:
    """The nodes before, between and after the digits. A word's slot is the place of its digit."""
    nodes = [grammar.pause() for _ in range(len(digits) + 1)]
    for place, digit in enumerate(digits):
        names = _names(language, digit)
        grammar.say_one(nodes[place], nodes[place + 1], names, place)
        for size, word in _REPEATS[language]:
            for choice, name in enumerate(names) if digits.startswith(digit * size, place) else ():
                grammar.say(nodes[place], nodes[place + size], (word, *name), place, choice)
    return nodes


def add_other_digit(grammar: Grammar, source: int, digits: str, place: int, language: str) -> int:
    """The node that any digit but `digits[place]` leads to. Past the last place, any digit at all."""
    target = grammar.node()
    grammar.say_any(
        source, target, names_of(language, digits[place : place + 1]), Place(place, OTHER_DIGIT, "")
    )
    return target


@cache
def names_of(language: str, but: str = "") -> tuple[Words, ...]:
    """Every name of every digit, but for one."""
    return tuple(name for digit in "0123456789" if digit != but for name in _names(language, digit))


@cache
def _names(language: str, digit: str) -> tuple[Words, ...]:
    return tuple((name,) for name in DIGIT_NAMES[language][int(digit)])


def add_mistakes(grammar: Grammar, right: Sequence[int], digits: str, language: str) -> dict[str, int]:
    """Branches off the nodes of the right string. Returns the last node for each kind of mistake."""
    wrong, missing, added = (add_digits(grammar, digits, language) for _ in range(3))
    for place, node in enumerate(right):
        other = add_other_digit(grammar, node, digits, place, language)
        grammar.jump(other, added[place])
        if place < len(digits):
            grammar.jump(other, wrong[place + 1])
            grammar.jump(node, missing[place + 1])
            # The added digit may be the expected one, said twice.
            grammar.jump(right[place + 1], added[place])
    return {"wrong": wrong[-1], "missing": missing[-1], "added": added[-1]}
