"""Builds search graphs out of words."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from voxgate.keyword.hmm.graph import NO_LABEL, START, Graph, GraphBuilder
from voxgate.keyword.hmm.lexicon import Pronunciation
from voxgate.keyword.text import Words

# Pronunciations, each with its log-probability.
Ways = Sequence[tuple[Pronunciation, float]]

FILLER = -2
ASIDE = -3

_RARER_WAY_WEIGHT = -0.5
# About what the free loop pays for a short word, so that an aside must really have been said.
_ASIDE_WEIGHT = -5.0


class Place(NamedTuple):
    """Where in the expected text a word stands."""

    slot: int
    choice: int
    text: str


def ranked(pronunciations: Sequence[Pronunciation]) -> Ways:
    return [(units, _RARER_WAY_WEIGHT * (rank > 0)) for rank, units in enumerate(pronunciations)]


class Vocabulary:
    """The units of words, of silence and of the filler."""

    def __init__(self, ways_of: Callable[[str], Ways], silence: int, filler: int) -> None:
        self.ways_of, self.silence, self.filler = ways_of, silence, filler
        # Only for lists that every reply uses. Answers are secret, and are not kept.
        self.any_of = lru_cache(maxsize=128)(self._any_of)

    def _any_of(self, phrases: tuple[Words, ...], weight: float) -> Graph:
        """Each word has its number among all the words as its label."""
        grammar = Grammar(self)
        target = grammar.node()
        for words in filter(None, phrases):
            grammar.say(START, target, words, 0, 0, weight)
        return grammar.build()


class Grammar(GraphBuilder):
    """An edge's label is an index into `places`, or FILLER, ASIDE or, for a pause, NO_LABEL."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self._vocabulary = vocabulary
        self.places: list[Place] = []

    def pause(self) -> int:
        """A new node at which silence may pass."""
        node = self.node()
        self.chain(node, node, [self._vocabulary.silence], 0, NO_LABEL)
        return node

    def surround(self, node: int, asides: Sequence[Words]) -> None:
        """Lets any speech pass at `node`: `asides` as themselves, and the rest as filler."""
        self.chain(node, node, [self._vocabulary.filler], 0, FILLER)
        self.allow(node, asides, _ASIDE_WEIGHT)

    def allow(self, node: int, phrases: Sequence[Words], weight: float) -> None:
        self.copy(self._vocabulary.any_of(tuple(phrases), weight), node, node, ASIDE)

    def say_any(self, source: int, target: int, phrases: Sequence[Words], place: Place) -> None:
        """One of a fixed list, without telling which."""
        self.copy(self._vocabulary.any_of(tuple(phrases), 0), source, target, len(self.places))
        self.places.append(place)

    def say_one(self, source: int, target: int, names: tuple[Words, ...], slot: int) -> None:
        """As `say` for each of a fixed list of single words, whose place in it is the choice."""
        self.copy(self._vocabulary.any_of(names, 0), source, target, len(self.places), keep_labels=True)
        self.places += [Place(slot, choice, word) for choice, (word,) in enumerate(names)]

    def say(self, source: int, target: int, words: Words, slot: int, choice: int, weight: float = 0) -> None:
        if not words:
            self.jump(source, target, weight)
        for index, word in enumerate(words):
            end = target if index == len(words) - 1 else self.pause()
            for units, rarity in self._vocabulary.ways_of(word):
                self.chain(source, end, units, weight + rarity, len(self.places))
            self.places.append(Place(slot, choice, word))
            source, weight = end, 0
