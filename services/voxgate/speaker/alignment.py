"""The work on one stretch of speech that does not depend on whom it is compared with, each step done once."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from voxgate.models.bands import Band
from voxgate.models.gmm import Gmm, expand
from voxgate.runtime.speech import FRAME_RATE, Floats, Span, Speech
from voxgate.speaker import gmm_ubm
from voxgate.speaker.cepstra import cohort_frames, ubm_frames
from voxgate.speaker.ivector import Statistics, collect
from voxgate.speaker.ivector_scorer import IvectorSpace, Normalised, Population

# An enrolment is cut into recordings about as long as the replies that PLDA was trained on.
_PIECE_FRAMES = 4 * FRAME_RATE


@dataclass(frozen=True)
class Background:
    """What the bundle knows of people in general, in one band."""

    band: Band
    ubm: Gmm
    paper_framing: bool
    spaces: dict[Population, IvectorSpace]


class Aligned:
    """The voiced frames of some speech in one band, shared out among the UBM's components."""

    def __init__(self, speech: Speech, background: Background) -> None:
        self.speech, self.background = speech, background
        self.frames, self._times = ubm_frames(speech, background.band, background.paper_framing)
        self._posteriors, self.log_likelihoods = background.ubm.align(expand(self.frames))
        self._stretches: dict[Span, Stretch] = {}

    @cached_property
    def cohort_frames(self) -> Floats:
        return cohort_frames(self.speech, self.background.band)

    def within(self, span: Span) -> "Stretch":
        if span not in self._stretches:
            rows = slice(*np.searchsorted(self._times, span))
            statistics = collect(self.background.ubm, self._posteriors[:, rows], self.frames[rows])
            self._stretches[span] = Stretch(self.background, rows, statistics)
        return self._stretches[span]

    def whole(self) -> "Stretch":
        return self.within(Span(0, len(self.speech)))

    def piece_ivectors(self, population: Population) -> Floats:
        """(pieces, rank): of equal parts of an enrolment."""
        return np.stack([self.background.spaces[population].extractor.extract(each) for each in self._pieces])

    @cached_property
    def _pieces(self) -> list[Statistics]:
        count = max(1, round(len(self.frames) / _PIECE_FRAMES))
        parts = zip(
            np.array_split(self._posteriors, count, axis=1), np.array_split(self.frames, count), strict=True
        )
        return [collect(self.background.ubm, *part) for part in parts]


@dataclass(frozen=True)
class Stretch:
    """Some of the aligned frames."""

    background: Background
    rows: slice
    statistics: Statistics
    _ivectors: dict[Population, Floats] = field(default_factory=dict)
    _probes: dict[Population, Normalised] = field(default_factory=dict)
    _residuals: dict[float, Floats] = field(default_factory=dict)

    def ivector(self, population: Population = "everyone") -> Floats:
        if population not in self._ivectors:
            extractor = self.background.spaces[population].extractor
            self._ivectors[population] = extractor.extract(self.statistics)
        return self._ivectors[population]

    def plda_probe(self, population: Population) -> Normalised:
        if population not in self._probes:
            self._probes[population] = self.background.spaces[population].probe(self.ivector(population))
        return self._probes[population]

    def residual(self, relevance: float = gmm_ubm.PROBE_RELEVANCE) -> Floats:
        if relevance not in self._residuals:
            extractor = self.background.spaces["everyone"].extractor
            self._residuals[relevance] = gmm_ubm.residual(
                extractor, self.statistics, self.ivector(), relevance
            )
        return self._residuals[relevance]
