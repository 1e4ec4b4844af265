"""The `ivector` scorer, after Su, Jang and Chan: one extractor for everyone, and one for each gender.

It departs from the paper in adding adaptive symmetric score normalisation, which also puts the three
extractors' scores on one scale, so that one calibration serves whichever the gender strategy picks.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np

from voxgate.models.arrays import Arrays, group, nest, quantise, restore
from voxgate.models.gmm import Doubles
from voxgate.runtime.speech import Floats
from voxgate.speaker.ivector import Extractor
from voxgate.speaker.plda import Plda, Projection

PART = "ivector"
Population = Literal["everyone", "male", "female"]
MEASURES: dict[Population, str] = {"everyone": "ivector", "male": "ivector-male", "female": "ivector-female"}

# The pieces of one enrolment share a room and a microphone, so more of them are not more evidence.
_MAX_RECORDINGS = 3
_NEAREST = 100
_MIN_DEVIATION = 1e-3


@dataclass(frozen=True)
class Normalised:
    """A PLDA model or probe, with the mean and deviation of its scores against the nearest strangers."""

    vector: np.ndarray
    strangers: np.ndarray


@dataclass(frozen=True)
class IvectorSpace:
    """One population's models in one band. The male and female spaces share their PLDA."""

    extractor: Extractor
    projection: Projection
    plda: Plda
    speakers: Floats
    """(speakers, reduced): the mean projected i-vector of some training speakers."""
    segments: Floats
    """(segments, reduced): the projected i-vectors of some of their replies."""

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        projection, plda = (
            {name: array.astype(np.float64) for name, array in group(arrays, part).items()}
            for part in ("projection", "plda")
        )
        matrix, speakers, segments = (restore(group(arrays, n)) for n in ("matrix", "speakers", "segments"))
        return cls(Extractor(matrix), Projection(**projection), Plda(**plda), speakers, segments)

    def to_arrays(self) -> Arrays:
        plda = {name: getattr(self.plda, name) for name in ("mean", "speaker", "channel", "noise")}
        return nest(
            {
                "matrix": quantise(self.extractor.matrix),
                "projection": {name: a.astype(np.float32) for name, a in vars(self.projection).items()},
                "plda": {name: array.astype(np.float32) for name, array in plda.items()},
                "speakers": quantise(self.speakers),
                "segments": quantise(self.segments),
            }
        )

    def enrol(self, ivectors: Floats) -> Normalised:
        """From the i-vectors (recordings, rank) of one person."""
        mean = self.projection(ivectors).mean(axis=0, keepdims=True)
        model = self.plda.enrol(mean, min(len(ivectors), _MAX_RECORDINGS))[0]
        return _against(model, self._stranger_probes)

    def probe(self, ivector: Floats) -> Normalised:
        return _against(self.plda.probe(self.projection(ivector[None]))[0], self._stranger_models)

    @cached_property
    def _stranger_models(self) -> Floats:
        return self.plda.enrol(self.speakers.astype(np.float64), _MAX_RECORDINGS).astype(np.float32)

    @cached_property
    def _stranger_probes(self) -> Floats:
        return self.plda.probe(self.segments.astype(np.float64)).astype(np.float32)


def score(model: Normalised, probe: Normalised) -> float:
    """The PLDA ratio in deviations above the nearest strangers, averaged over the two sides."""
    ratio = float(model.vector @ probe.vector)
    return sum(float((ratio - side.strangers[0]) / side.strangers[1]) for side in (model, probe)) / 2


def _against(vector: Doubles, strangers: Floats) -> Normalised:
    single = vector.astype(np.float32)
    nearest = np.sort(strangers @ single)[-_NEAREST:]
    return Normalised(single, np.array([nearest.mean(), nearest.std() + _MIN_DEVIATION], np.float32))
