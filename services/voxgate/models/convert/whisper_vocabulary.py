"""Which of Whisper's tokens compete with an expected English word, and which count as that word."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from num2words import num2words

from voxgate.models.bundle import Bundle

END_OF_TEXT = 50257
# Tokens are numbered from common to rare. Of the rare ones, only whole words are likely rivals.
_COMMON = 3000
_PUNCTUATION = {*',.?!-:;"', "...", "--", ""}
_ABBREVIATIONS = {"mister": " mr", "missus": " mrs", "miz": " ms", "doctor": " dr", "saint": " st"}


def vocabulary(texts: Sequence[str]) -> dict[str, Any]:
    """From the text of each token.

    `punctuation` and `rivals` are tokens. `spellings` maps a text in lower case to its tokens in every
    case, and `sound_alikes` maps a word to the other tokens that Whisper may write on hearing it.
    """
    spellings: dict[str, list[int]] = defaultdict(list)
    for token, text in enumerate(texts):
        if re.fullmatch(" ?[A-Za-z0-9']+", text):
            spellings[text.lower()].append(token)
    sounds = _dictionary()
    rivals = [
        token
        for text, tokens in spellings.items()
        for token in tokens
        if token < _COMMON or (text[0] == " " and text[1:] in sounds)
    ]
    return {
        "punctuation": [token for token, text in enumerate(texts) if text.strip() in _PUNCTUATION],
        "rivals": [*sorted(rivals), END_OF_TEXT],
        "spellings": spellings,
        "sound_alikes": _sound_alikes(spellings, sounds),
    }


def _dictionary() -> dict[str, set[str]]:
    """The phones of each English word, from the HMM engine's lexicon."""
    lexicon, sounds = Bundle().arrays("lexicon"), defaultdict(set)
    phones = [unit.partition("+")[0] for unit in lexicon["units"].tolist()]
    for word, units in zip(lexicon["words"].tolist(), lexicon["pronunciations"].tolist(), strict=True):
        if word.isascii():
            sounds[word.decode()].add(" ".join(phones[unit] for unit in units))
    return dict(sounds)


def _sound_alikes(spellings: dict[str, list[int]], sounds: dict[str, set[str]]) -> dict[str, list[int]]:
    by_sound: dict[str, set[int]] = defaultdict(set)
    for text, tokens in spellings.items():
        for word in _first_words(text):
            for sound in sounds.get(word, ()):
                by_sound[sound].update(tokens)
    alikes = {word: {token for sound in ways for token in by_sound[sound]} for word, ways in sounds.items()}
    for word, text in _ABBREVIATIONS.items():
        alikes.setdefault(word, set()).update(spellings[text])
    others = {word: tokens - set(spellings.get(f" {word}", ())) for word, tokens in alikes.items()}
    return {word: sorted(tokens) for word, tokens in others.items() if tokens}


def _first_words(text: str) -> set[str]:
    """What is said first when a token is read aloud: "1984" may begin with one or nineteen."""
    digits = text.strip()
    if not digits.isdigit():
        return {digits} if text[0] == " " else set()
    readings = [num2words(int(digits[:size])) for size in (1, 2, None)]
    readings += [num2words(int(digits), to="ordinal"), *["oh"] * (digits[0] == "0")]
    return {re.split("[ -]", reading)[0] for reading in readings}
