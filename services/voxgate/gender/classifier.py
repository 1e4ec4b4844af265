"""Su, Jang and Chan's two gender classifiers on the gender-independent i-vector, as plain arrays.

Each ends in a fitted scale and offset, so its output is calibrated log-odds at even priors.
"""

from dataclasses import dataclass

import numpy as np

from voxgate.gender.settings import ClassifierKind
from voxgate.models.arrays import Arrays, group
from voxgate.models.bands import BANDS, read_ivector
from voxgate.models.bundle import Bundle
from voxgate.runtime.errors import InvalidArgument
from voxgate.runtime.speech import Floats

PART = "gender"


@dataclass(frozen=True)
class Svm:
    """An RBF machine on LDA-reduced i-vectors of length one."""

    arrays: Arrays

    def __call__(self, ivectors: Floats) -> Floats:
        """(recordings, rank) -> (recordings,)"""
        model = self.arrays
        cosines = reduce(ivectors, model["mean"], model["lda"]) @ model["support"].T
        log_odds: Floats = np.exp(2 * model["gamma"] * (cosines - 1)) @ model["weights"] + model["bias"]
        return log_odds


@dataclass(frozen=True)
class Network:
    """Dense layers with ReLU between them. Standardisation and batch norm are folded into the weights."""

    arrays: Arrays

    def __call__(self, ivectors: Floats) -> Floats:
        """(recordings, rank) -> (recordings,)"""
        values = ivectors
        for layer in range(len(self.arrays) // 2):
            inputs = np.maximum(values, 0) if layer else values
            values = inputs @ self.arrays[f"{layer}/weights"] + self.arrays[f"{layer}/biases"]
        return values[:, 0]


def reduce(ivectors: Floats, mean: Floats, lda: Floats) -> Floats:
    reduced = (ivectors - mean) @ lda
    unit: Floats = reduced / np.linalg.norm(reduced, axis=1, keepdims=True)
    return unit


class GenderClassifier:
    def __init__(self, bundle: Bundle, kind: ClassifierKind) -> None:
        arrays = bundle.arrays(PART)
        self._ranks = {band: len(arrays[f"{band}/svm/mean"]) for band in BANDS}
        self._models = {
            band: (Svm if kind == "svm" else Network)(group(arrays, f"{band}/{kind}")) for band in BANDS
        }
        self.model = f"{bundle.digest(PART)}-{kind}"
        """Changes whenever the log-odds of an enrolment would."""

    def male_log_odds(self, ivector: bytes) -> float:
        """log P(male) - log P(female), for an i-vector as the speaker service encodes it."""
        try:
            band, vector = read_ivector(ivector)
            usable = len(vector) == self._ranks[band] and np.isfinite(vector).all()
        except ValueError:
            usable = False
        if not usable:
            raise InvalidArgument("INVALID_REQUEST", "The i-vector is not one of this bundle's.")
        return float(self._models[band](vector[None])[0])
