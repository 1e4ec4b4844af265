"""Examples with their words in units, and the tying of units that the corpus seldom holds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from voxgate.keyword.hmm.graph import START, Graph, GraphBuilder, Ints
from voxgate.keyword.hmm.lexicon import LANGUAGES, Lexicon, Pronunciation
from voxgate.keyword.text import plain
from voxgate.lab.training_set import Example

# Aligning takes time and memory in proportion to the frames times the words.
_MAX_WORDS = 150
_MIN_OCCURRENCES = 30
_PAUSE_WEIGHT = -2.0
_RARER_WAY_WEIGHT = -1.0


@dataclass(frozen=True)
class Transcript:
    example: Example
    words: tuple[tuple[Pronunciation, ...], ...]
    silence: int

    @property
    def language(self) -> str:
        return self.example.utterance.language

    def graph(self, tied: Ints) -> tuple[Graph, int]:
        """The words, labelled with their places and with optional pauses, and the last node."""
        builder, node = GraphBuilder(), START
        builder.chain(node, node, [self.silence])
        for place, ways in enumerate(self.words):
            source, node = node, builder.node()
            for rank, way in enumerate(ways):
                builder.chain(source, node, tied[list(way)].tolist(), _RARER_WAY_WEIGHT * (rank > 0), place)
            builder.chain(node, node, [self.silence], _PAUSE_WEIGHT)
        return builder.build(), node


def transcribe(examples: Sequence[Example], lexicon: Lexicon) -> list[Transcript]:
    """Leaves out examples with no text, a very long one, or words from outside their language."""
    pronounce = cache(lexicon.pronounce)

    @cache
    def words_of(text: str, language: str) -> tuple[tuple[Pronunciation, ...], ...]:
        words = tuple(map(pronounce, plain(text, language)))
        native = all(ways and ways[0][0] in lexicon.units_of(language) for ways in words)
        return words if native and len(words) <= _MAX_WORDS else ()

    return [
        Transcript(example, words, lexicon.units_of(language)[0])
        for example in examples
        if (language := example.utterance.language) in LANGUAGES
        and (words := words_of(example.utterance.text, language))
    ]


def tie_units(transcripts: Sequence[Transcript], units: Sequence[str]) -> Ints:
    """The unit whose model each unit uses: a rare one borrows the commonest of the same phone or initial."""
    texts = {transcript.example.utterance: transcript.words for transcript in transcripts}
    counts = Counter(unit for words in texts.values() for ways in words for unit in ways[0])
    phones = [name.split("+")[0] for name in units]
    commonest = {phones[unit]: unit for unit, _ in reversed(counts.most_common())}
    return np.array(
        [
            unit if counts[unit] >= _MIN_OCCURRENCES else commonest.get(phone, unit)
            for unit, phone in enumerate(phones)
        ],
        np.int32,
    )
