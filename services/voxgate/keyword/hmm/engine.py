"""Keyword verification: was this text said, how surely, and when?

    hmm = HmmEngine(bundle)
    acoustics = hmm.listen(speech, "en")
    hmm.match(acoustics, spoken("42 Elm St", "en"), asides=[("um",)]).measures

Spans count the frames of the speech from the start of the acoustics that were passed in.
"""

from collections.abc import Sequence
from dataclasses import replace

from voxgate.keyword.hmm import digits
from voxgate.keyword.hmm.acoustics import AcousticModel, Acoustics
from voxgate.keyword.hmm.finder import CodeFinder
from voxgate.keyword.hmm.grammar import FILLER, Grammar, Vocabulary, Ways, ranked
from voxgate.keyword.hmm.graph import START, Graph
from voxgate.keyword.hmm.lexicon import LANGUAGES, Lexicon, Pronunciation
from voxgate.keyword.hmm.match import FLOOR, Match, read_match
from voxgate.keyword.hmm.viterbi import Search
from voxgate.keyword.numbers import DIGIT_WORDS
from voxgate.keyword.text import Phrase, Words
from voxgate.models.bundle import Bundle
from voxgate.runtime.speech import Floats, Speech

# A breath or a drawl passes for one more digit more easily than one digit passes for another.
_HANDICAPS = {"wrong": 0.0, "missing": 0.0, "added": 4.0}


class HmmEngine:
    """Holds no state of a reply, so threads may share it."""

    def __init__(self, bundle: Bundle) -> None:
        self._lexicon = Lexicon(bundle)
        self._model = AcousticModel(bundle, self._lexicon)
        self.languages = self._model.languages
        """Those that it was trained on. Nothing in another language ever matches."""
        self.units = self._lexicon.units
        """The name of each unit of a pronunciation."""
        self._trained = {unit for name in self.languages for unit in self._lexicon.units_of(name)}
        self._digit_words = {word: self._ways(word) for word in DIGIT_WORDS} | {
            name: digits.english_ways(name, self._ways(name), self.units) for (name,) in digits.names_of("en")
        }
        self._words, self._digits = (
            {
                name: Vocabulary(ways_of, self._lexicon.units_of(name)[0], self._model.filler)
                for name in LANGUAGES
            }
            for ways_of in (self._ways, self._digit_ways)
        )
        # Loads the compiled search and the network's kernels, which the first reply would wait for.
        for language in self.languages:
            self.finder(language, "0").locate(self.weigh(self._model.warm_up(), language))

    def pronounce(self, word: str) -> list[Pronunciation]:
        """The ways to say a word, commonest first. Empty if the engine could never recognise it."""
        tied, ways = self._model.tied, self._lexicon.pronounce(word)
        return [tuple(tied[unit] for unit in way) for way in ways if way[0] in self._trained]

    def listen(self, speech: Speech, language: str) -> Acoustics:
        return self.weigh(self.score(speech), language)

    def score(self, speech: Speech, first: int = 0) -> Floats:
        """The first half of `listen`: (steps, units, 3), which may be averaged with another network's."""
        return self._model.score(speech, first)

    def weigh(self, scores: Floats, language: str) -> Acoustics:
        return self._model.weigh(scores, language)

    def match(self, acoustics: Acoustics, phrase: Phrase, asides: Sequence[Words] = ()) -> Match:
        """Finds `phrase` anywhere in the reply. `asides` may be said before and after it."""
        grammar = Grammar(self._words[acoustics.language])
        node = grammar.pause()
        grammar.jump(START, node)
        grammar.surround(node, asides)
        for slot, ways in enumerate(phrase):
            source, node = node, grammar.pause()
            for choice, words in enumerate(ways):
                grammar.say(source, node, words, slot, choice)
        grammar.surround(node, asides)
        graph, own = grammar.build(), self._lexicon.units_of(acoustics.language)
        units = graph.edges[graph.edges[:, 3] != FILLER, 2]
        if units.min() < own.start or units.max() >= own.stop:
            acoustics = self._model.weigh(acoustics.scores, acoustics.language, mixed=True)
        return read_match(self._search(graph, acoustics).path(node), grammar.places, acoustics)

    def judge_code(self, acoustics: Acoustics, code: str, asides: Sequence[Words] = ()) -> Match:
        """Reads the whole reply as these digits. Two swapped digits count as one wrong.

        Adds to the measures the margins over the best reading with one digit `wrong`, `missing` or
        `added`, and the least of the three as `rival`.
        """
        grammar = Grammar(self._digits[acoustics.language])
        right = digits.add_digits(grammar, code, acoustics.language)
        grammar.jump(START, right[0])
        ends = digits.add_mistakes(grammar, right, code, acoustics.language)
        for node in (right[0], right[-1], *ends.values()):
            grammar.surround(node, asides)
        search = self._search(grammar.build(), acoustics)
        match = read_match(search.path(right[-1]), grammar.places, acoustics)
        margins = dict.fromkeys(ends, FLOOR)
        if match.words:
            for name, end in ends.items():
                margin = search.score(right[-1]) - search.score(end) + _HANDICAPS[name]
                margins[name] = min(max(margin, FLOOR), -FLOOR)
        return replace(match, measures=match.measures | margins | {"rival": min(margins.values())})

    def finder(self, language: str, code: str) -> CodeFinder:
        return CodeFinder(self._model, self._digits[language], language, code)

    def _ways(self, word: str) -> Ways:
        return ranked(self.pronounce(word))

    def _digit_ways(self, word: str) -> Ways:
        return self._digit_words.get(word) or self._ways(word)

    def _search(self, graph: Graph, acoustics: Acoustics) -> Search:
        return Search(graph, acoustics.emissions, self._model.transitions)
