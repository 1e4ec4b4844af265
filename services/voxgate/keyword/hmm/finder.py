"""Finds the code at the end of a reply, whether or not it was said rightly."""

from dataclasses import dataclass

from voxgate.keyword.hmm import digits
from voxgate.keyword.hmm.acoustics import AcousticModel, Acoustics
from voxgate.keyword.hmm.features import FRAMES_PER_STEP
from voxgate.keyword.hmm.grammar import FILLER, Grammar, Vocabulary
from voxgate.keyword.hmm.graph import START
from voxgate.keyword.hmm.viterbi import Search
from voxgate.runtime.speech import Span

_WRONG_DIGIT_WEIGHT = -6.0
_LEAD_IN_FRAMES = 12
# What the whole code must score above a code that is under way, and may score below one that has barely
# begun: that reading is mostly filler, which fits an accent better than the right digits do.
_LEAD, _LAG = 2.0, 20.0


@dataclass(frozen=True)
class CodeLocation:
    span: Span
    """From just before the first digit to the end of the reply."""
    complete: bool
    """Every digit is in, so there is nothing to wait for."""


class CodeFinder:
    def __init__(self, model: AcousticModel, vocabulary: Vocabulary, language: str, code: str) -> None:
        grammar = Grammar(vocabulary)
        nodes = digits.add_digits(grammar, code, language)
        # Whatever comes first is cheap, and whatever follows is dear, which holds the code to the end.
        grammar.jump(START, nodes[0])
        grammar.chain(nodes[0], nodes[0], [model.free_filler], 0, FILLER)
        grammar.allow(nodes[0], digits.names_of(language), _WRONG_DIGIT_WEIGHT)
        grammar.surround(nodes[-1], ())
        for place, node in enumerate(nodes[:-1]):
            other = digits.add_other_digit(grammar, node, code, place, language)
            grammar.jump(other, nodes[place + 1], _WRONG_DIGIT_WEIGHT)
        self._graph, self._places, self._nodes = grammar.build(), grammar.places, nodes
        self._transitions = model.transitions

    def locate(self, acoustics: Acoustics) -> CodeLocation:
        search, (*unfinished, end) = Search(self._graph, acoustics.emissions, self._transitions), self._nodes
        labels = path.labels.tolist() if (path := search.path(end)) else []
        start = next((step for step, label in enumerate(labels) if label >= 0), 0) * FRAMES_PER_STEP
        span = Span(max(start - _LEAD_IN_FRAMES, 0), len(acoustics.speaking) * FRAMES_PER_STEP)
        leads = all(
            search.score(end) - search.score(node) > (_LEAD if 2 * said >= len(unfinished) else -_LAG)
            for said, node in enumerate(unfinished)
        )
        heard = (self._places[label] for label in set(labels) if label >= 0)
        misheard = {place.slot for place in heard if place.choice == digits.OTHER_DIGIT}
        # One misheard digit is no reason to wait, unless it is the last: that may be an "um" before it.
        return CodeLocation(span, leads and len(misheard) <= 1 and len(unfinished) - 1 not in misheard)
