"""Refuses, when it is set, an answer that could not be checked reliably."""

from collections.abc import Sequence

from voxgate.keyword.asides import ASIDES
from voxgate.keyword.hmm.engine import HmmEngine
from voxgate.keyword.text import Phrase, digits_alone, is_character, plain, spoken, unspeakable
from voxgate.runtime.errors import InvalidArgument

# "Anna", "Max" and any two Mandarin syllables have four sounds. "Leo" has three, but in two syllables.
MIN_SOUNDS = 4
MIN_DIGITS = 2
# About 20 s of speech.
MAX_SOUNDS = 200

_VOWELS = tuple("AEIOU-")


class Vetting:
    def __init__(self, hmm: HmmEngine) -> None:
        self._pronounce = hmm.pronounce
        self._is_vowel = [name.startswith(_VOWELS) for name in hmm.units]

    def vet(self, language: str, answers: Sequence[str]) -> None:
        """The error gives the answer's place in the list and the cause, never its text."""
        for place, answer in enumerate(answers, 1):
            if fault := self._fault(language, answer):
                cause, advice = fault
                raise InvalidArgument(
                    "ANSWER_UNUSABLE", f"Answer {place} {advice}.", answer=str(place), cause=cause
                )

    def _fault(self, language: str, answer: str) -> tuple[str, str] | None:
        phrase = spoken(answer, language)
        words = {word for slot in phrase for way in slot for word in way}
        if unspeakable(answer) or not all(map(self._pronounce, words)):
            return "unspeakable", "has letters or characters that cannot be said in English or Mandarin"
        if language == "en" and any(map(is_character, words)):
            return "unspeakable", "has Chinese characters, but the question's language is English"
        if not phrase:
            return "empty", "has no words or digits"
        if 0 < len(digits_alone(answer)) < MIN_DIGITS:
            return "too_short", f"is too short to check reliably: a number needs {MIN_DIGITS} digits or more"
        if self._too_short(phrase):
            return "too_short", "is too short to check reliably: use two syllables or more"
        if sum(len(self._pronounce(word)[0]) for word in plain(answer, language)) > MAX_SOUNDS:
            return "too_long", "is too long to say in one reply"
        if _only_asides(plain(answer, language), language):
            return "filler", "is made of words that people say around any answer"
        return None

    def _too_short(self, phrase: Phrase) -> bool:
        """By the shortest reading of each slot, since a guesser may choose that one."""
        readings = (
            [[unit for word in way for unit in self._pronounce(word)[0]] for way in slot] for slot in phrase
        )
        sounds = [unit for ways in readings for unit in min(ways, key=len)]
        syllables = sum(self._is_vowel[unit] for unit in sounds)
        return len(sounds) < MIN_SOUNDS and syllables < 2


def _only_asides(words: tuple[str, ...], language: str) -> bool:
    reached = {0}
    for start in range(len(words)):
        if start in reached:
            reached |= {start + len(a) for a in ASIDES[language] if words[start : start + len(a)] == a}
    return len(words) in reached
