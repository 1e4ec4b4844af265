"""Turns the scorers' measures of a voice into a likelihood ratio, and a false-accept rate into a threshold.

The ratio is a logistic regression whose weights and offset depend on the conditions of the reply.
The threshold depends on them too: an impostor chooses the conditions, so the rate must hold in each.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from voxgate.fusion.gender import Strategy, apply_strategy
from voxgate.fusion.settings import FusionSettings
from voxgate.models.bundle import Bundle
from voxgate.runtime.errors import FailedPrecondition
from voxgate.runtime.evidence import Evidence
from voxgate.runtime.speech import Quality

Doubles = NDArray[np.float64]
Measures = Mapping[str, float]

PART = "voice_calibration"
SCORERS = ("embedding", "gmm-cohort", "gmm-ubm", "ivector")
RATES = (0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05)
"""The false-accept rates whose thresholds are stored. Others are interpolated."""
DEFAULT_RATE = 0.001
REFUSED = Evidence(-20.0, 0.0)
"""For a voice that could not be measured, or that the gender strategy rules out."""

# The first of the conditions also change how much each measure counts.
_WEIGHING_CONDITIONS = 4
# The code is shorter than the reply, and whoever splices it must already hold the owner's answer.
_CODE_RATE_FACTOR, _CODE_RATE_CAP = 10, 0.02


def conditions_of(measures: Measures, quality: Quality) -> list[float]:
    """1, then what makes a trial hard. Each is held to the range that calibration covers."""
    enrolled_narrow = measures["enrolled-narrowband"] > 0
    return [
        1.0,
        float(np.clip(measures["seconds"], 0.6, 8)) ** -0.5 - 0.6,
        float(np.clip((30 - quality.snr_db) / 25, 0, 1)),
        float(quality.narrowband or enrolled_narrow),
        float(quality.narrowband and enrolled_narrow),
        float(np.clip(measures["enrolled-seconds"], 8, 40) / 8) ** -0.5 - 0.6,
    ]


def terms_of(scores: Doubles, conditions: Doubles) -> Doubles:
    """(trials, measures) and (trials, conditions) -> (trials, terms of the regression)."""
    products = conditions[:, :_WEIGHING_CONDITIONS, None] * scores[:, None, :]
    return np.hstack([conditions, products.reshape(len(scores), -1)])


def system_name(scorers: Iterable[str], strategy: Strategy) -> str:
    """The key of one calibration. The gender strategy changes the i-vector's score alone."""
    return "+".join(f"{name}/{strategy}" if name == "ivector" else name for name in sorted(scorers))


@dataclass(frozen=True)
class VoiceCalibration:
    """The calibration of one set of scorers."""

    measures: tuple[str, ...]
    weights: Doubles
    impostor_mean: Doubles
    """Weighs the conditions to give the mean ratio of impostors."""
    impostor_log_spread: Doubles
    """The same, for the logarithm of their standard deviation."""
    deviations: Doubles
    """For each of RATES, how many standard deviations above that mean the threshold lies."""

    def ratios(self, scores: Doubles, conditions: Doubles) -> Doubles:
        return terms_of(scores, conditions) @ self.weights

    def thresholds(self, conditions: Doubles, rate: float) -> Doubles:
        deviations = np.interp(math.log(rate), np.log(RATES), self.deviations)
        spread: Doubles = np.exp(conditions @ self.impostor_log_spread)
        return conditions @ self.impostor_mean + deviations * spread

    def document(self) -> dict[str, Any]:
        numbers = {name: values for name, values in vars(self).items() if name != "measures"}
        return {"measures": self.measures} | {
            name: values.round(5).tolist() for name, values in numbers.items()
        }

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> Self:
        numbers = {name: np.array(values) for name, values in document.items() if name != "measures"}
        return cls(tuple(document["measures"]), **numbers)


@dataclass(frozen=True)
class Hearing:
    """What was found about a reply besides its scores."""

    quality: Quality
    enrolled_male_log_odds: float
    heard_male_log_odds: float


class VoiceFusion:
    def __init__(self, calibrations: Mapping[str, VoiceCalibration], settings: FusionSettings) -> None:
        self.calibrations, self._settings = calibrations, settings

    @classmethod
    def load(cls, bundle: Bundle, settings: FusionSettings) -> Self:
        systems = bundle.document(PART)["systems"]
        return cls({name: VoiceCalibration.from_document(entry) for name, entry in systems.items()}, settings)

    def identity(self, measures: Measures, hearing: Hearing, rate: float) -> Evidence:
        """Measures that no calibration fits are our fault, not the speaker's, so they raise."""
        strategy = self._settings.gender_strategy
        name = system_name((scorer for scorer in SCORERS if scorer in measures), strategy)
        try:
            calibration = self.calibrations[name]
            conditions = np.array([conditions_of(measures, hearing.quality)])
            genders = hearing.enrolled_male_log_odds, hearing.heard_male_log_odds
            chosen = apply_strategy(measures, *genders, strategy, self._settings.gender_confidence)
            if chosen is None:
                return REFUSED
            scores = np.array([[chosen[measure] for measure in calibration.measures]])
        except KeyError as error:
            message = f"The bundle has no voice calibration for the measures {', '.join(sorted(measures))}."
            raise FailedPrecondition("MODEL_MISMATCH", message) from error
        if not (np.isfinite(scores).all() and np.isfinite(conditions).all()):
            return REFUSED
        ratio, threshold = calibration.ratios(scores, conditions), calibration.thresholds(conditions, rate)
        return Evidence(float(ratio[0]), float(threshold[0]))

    def code_voice(self, measures: Measures, hearing: Hearing, rate: float) -> Evidence:
        """The case that the owner, and not someone after a recording of them, read the code."""
        return self.identity(measures, hearing, max(rate, min(rate * _CODE_RATE_FACTOR, _CODE_RATE_CAP)))


def weaker(*cases: Evidence) -> Evidence:
    """The case that is furthest from passing, NaN being the furthest of all."""
    return min(cases, key=lambda case: -math.inf if math.isnan(case.margin) else case.margin)
