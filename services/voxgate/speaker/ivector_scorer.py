"""The `ivector` scorer, after Su, Jang and Chan: one extractor for everyone, and one for each gender.

It departs from the paper in adding adaptive symmetric score normalisation, which also puts the three
extractors' scores on one scale, so that one calibration serves whichever the gender strategy picks.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from voxgate.models.arrays import Arrays, group, nest, quantise, restore
from voxgate.runtime.speech import Doubles, Floats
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


class IvectorSpace:
    """One population's models in one band. The male and female spaces share their PLDA."""

    def __init__(self, arrays: Arrays) -> None:
        """From what `store_space` gives."""
        projection, plda = (
            {name: array.astype(np.float64) for name, array in group(arrays, part).items()}
            for part in ("projection", "plda")
        )
        self.extractor = Extractor(group(arrays, "matrix"))
        self.projection, self._plda = Projection(**projection), Plda(**plda)
        speakers, segments = (restore(group(arrays, n)).astype(np.float64) for n in ("speakers", "segments"))
        self._stranger_models = self._plda.enrol(speakers, _MAX_RECORDINGS).astype(np.float32)
        self._stranger_probes = self._plda.probe(segments).astype(np.float32)

    def enrol(self, ivectors: Floats) -> Normalised:
        """From the i-vectors (recordings, rank) of one person."""
        mean = self.projection(ivectors).mean(axis=0, keepdims=True)
        return _against(self._plda.enrol(mean, min(len(ivectors), _MAX_RECORDINGS))[0], self._stranger_probes)

    def probe(self, ivector: Floats) -> Normalised:
        return _against(self._plda.probe(self.projection(ivector[None]))[0], self._stranger_models)


def store_space(
    matrix: Floats, projection: Projection, plda: Plda, speakers: Doubles, segments: Doubles
) -> Arrays:
    """The last two are the strangers: projected i-vectors of training speakers, and of their replies."""
    factors = {name: getattr(plda, name) for name in ("mean", "speaker", "channel", "noise")}
    return nest(
        {
            "matrix": quantise(matrix),
            "projection": {name: array.astype(np.float32) for name, array in vars(projection).items()},
            "plda": {name: array.astype(np.float32) for name, array in factors.items()},
            "speakers": quantise(speakers),
            "segments": quantise(segments),
        }
    )


def score(model: Normalised, probe: Normalised) -> float:
    """The PLDA ratio in deviations above the nearest strangers, averaged over the two sides."""
    ratio = float(model.vector @ probe.vector)
    return sum(float((ratio - side.strangers[0]) / side.strangers[1]) for side in (model, probe)) / 2


def _against(vector: Doubles, strangers: Floats) -> Normalised:
    single = vector.astype(np.float32)
    nearest = np.sort(strangers @ single)[-_NEAREST:]
    return Normalised(single, np.array([nearest.mean(), nearest.std() + _MIN_DEVIATION], np.float32))
