"""Pronunciations: a dictionary of English words and Chinese characters, and letter-to-sound for the rest."""

from functools import cached_property

from voxgate.keyword.hmm.letter_to_sound import ALPHABET, LetterToSound
from voxgate.models.bundle import Bundle

Pronunciation = tuple[int, ...]

PART = "lexicon"
LANGUAGES = ("en", "zh")
# An unknown word this short may be initials, as "nyu" is.
_MAX_INITIALS = 4


class Lexicon:
    """The dictionary stays a sorted array, so that loading it parses nothing."""

    def __init__(self, bundle: Bundle) -> None:
        arrays = bundle.arrays(PART)
        self.units: tuple[str, ...] = tuple(arrays["units"].tolist())
        """A phone, initial or final, then any context after a "+". Each language starts with its silence."""
        self._words, self._pronunciations = arrays["words"], arrays["pronunciations"]
        self._letter_to_sound = LetterToSound(arrays["letter_to_sound"].tobytes())

    def units_of(self, language: str) -> range:
        """The first is the language's silence."""
        return self._ranges[language]

    def pronounce(self, word: str) -> tuple[Pronunciation, ...]:
        """The ways to say a lower-case word or one character, commonest first. Empty for anything else."""
        if known := self._look_up(word):
            return known
        if not (word.strip("'") and set(word) <= set(ALPHABET)):
            return ()
        spelt = tuple(unit for letter in word.replace("'", "") for unit in self._look_up(f"{letter}.")[0])
        guesses = self._letter_to_sound.guess(word)
        return (*guesses, spelt) if len(word) <= _MAX_INITIALS or not guesses else guesses

    def _look_up(self, word: str) -> tuple[Pronunciation, ...]:
        key = word.encode()
        # A longer key would make numpy widen a copy of the whole dictionary.
        if len(key) > self._words.itemsize:
            return ()
        first, end = self._words.searchsorted(key), self._words.searchsorted(key, "right")
        return tuple(tuple(units) for units in self._pronunciations[first:end].tolist())

    @cached_property
    def _ranges(self) -> dict[str, range]:
        starts = [self.units.index(silence_of(language)) for language in LANGUAGES]
        return dict(zip(LANGUAGES, map(range, starts, [*starts[1:], len(self.units)]), strict=True))


def silence_of(language: str) -> str:
    return f"silence-{language}"
