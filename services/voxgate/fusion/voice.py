"""Turns the scorers' measures of a voice into a likelihood ratio, and a false-accept rate into a threshold.

The ratio is a logistic regression whose weights and offset depend on the conditions of the trial,
which is what lets one threshold serve them all. A discount then takes out what shared words or noise add.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from voxgate.fusion.gender import Strategy, apply_strategy
from voxgate.fusion.settings import FusionSettings
from voxgate.models.bundle import Bundle
from voxgate.runtime.errors import FailedPrecondition
from voxgate.runtime.evidence import Evidence
from voxgate.runtime.speech import Doubles, Quality

Measures = Mapping[str, float]

PART = "voice_calibration"
SCORERS = ("embedding", "gmm-cohort", "gmm-ubm", "ivector")
RATES = (0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05)
"""The false-accept rates whose thresholds are stored. Others are interpolated."""
DEFAULT_RATE = 0.001
REFUSED = Evidence(-20.0, 0.0)
"""For a voice that could not be measured, or that the gender strategy rules out."""
# Nearly all enrolments of sentences lie below the first, and nearly all of digits above the second.
_VARIED_WORDS, _RECURRING_WORDS = 1.2, 1.4
# 25 dB of SNR, as in an ordinary room.
_SLIGHT_NOISE = 0.2


class Conditions(NamedTuple):
    """What makes a trial hard. Each is held to the range that calibration covers."""

    noise: float
    """0 from 30 dB of SNR up, and 1 at 5 dB."""
    narrowband: float
    """1 when either side came by telephone."""
    both_narrowband: float
    short_reply: float
    short_enrollment: float

    @classmethod
    def of(cls, measures: Measures, quality: Quality) -> Self:
        enrolled_narrow = measures["enrolled-narrowband"] > 0
        return cls(
            _noise(quality.snr_db),
            float(quality.narrowband or enrolled_narrow),
            float(quality.narrowband and enrolled_narrow),
            1 / math.sqrt(_clip(measures["seconds"], 0.6, 8)),
            1 / math.sqrt(_clip(measures["enrolled-seconds"], 8, 40) / 8),
        )


def shared_ground(measures: Measures, conditions: Conditions) -> float:
    """How much of a likeness may come from something other than the voice. It is usually 0.

    An enrolment that keeps repeating a few words, or is noisy, models those as well as the voice, and
    whoever brings the same gains more the longer they speak. What the reply says is the impostor's
    choice, so it is taken to be those words.
    """
    words = (measures["enrolled-recurrence"] - _VARIED_WORDS) / (_RECURRING_WORDS - _VARIED_WORDS)
    noise = (min(conditions.noise, _noise(measures["enrolled-snr"])) - _SLIGHT_NOISE) / (1 - _SLIGHT_NOISE)
    return _clip(max(words, noise), 0, 1) * math.sqrt(_clip(measures["seconds"], 0.6, 16))


def terms_of(scores: Doubles, conditions: Doubles) -> Doubles:
    """(trials, measures) and (trials, conditions) -> the terms of the regression.

    First come 1 and the conditions. Then each measure comes three times, shared out between a good
    microphone, a telephone and noise.
    """
    noise, narrowband = conditions[:, :1], conditions[:, 1:2]
    shares = (1 - noise) * (1 - narrowband), (1 - noise) * narrowband, noise
    return np.hstack([np.ones_like(noise), conditions, *(share * scores for share in shares)])


def system_name(scorers: Iterable[str], strategy: Strategy) -> str:
    """The key of one calibration. The gender strategy changes the i-vector's score alone."""
    return "+".join(f"{name}/{strategy}" if name == "ivector" else name for name in sorted(scorers))


@dataclass(frozen=True)
class VoiceCalibration:
    """The calibration of one set of scorers."""

    measures: tuple[str, ...]
    weights: Doubles
    thresholds: Doubles
    """One for each of RATES."""
    discount: float = 0.0
    """Taken off the ratio for each unit of `shared_ground`."""

    def ratio(self, measures: Measures, conditions: Conditions) -> float:
        scores = [measures[name] for name in self.measures]
        fused = float(terms_of(np.array([scores]), np.array([conditions]))[0] @ self.weights)
        return fused - self.discount * shared_ground(measures, conditions)

    def threshold(self, rate: float) -> float:
        return float(np.interp(math.log(rate), np.log(RATES), self.thresholds))

    def document(self) -> dict[str, Any]:
        numbers = {name: values for name, values in vars(self).items() if name != "measures"}
        return {"measures": self.measures} | {
            name: np.round(values, 5).tolist() for name, values in numbers.items()
        }

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> Self:
        weights, thresholds = np.array(document["weights"]), np.array(document["thresholds"])
        return cls(tuple(document["measures"]), weights, thresholds, document["discount"])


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
            genders = hearing.enrolled_male_log_odds, hearing.heard_male_log_odds
            chosen = apply_strategy(measures, *genders, strategy, self._settings.gender_confidence)
            if chosen is None or not all(map(math.isfinite, chosen.values())):
                return REFUSED
            ratio = calibration.ratio(chosen, Conditions.of(measures, hearing.quality))
        except KeyError as error:
            message = f"The bundle has no voice calibration for the measures {', '.join(sorted(measures))}."
            raise FailedPrecondition("MODEL_MISMATCH", message) from error
        return Evidence(ratio, calibration.threshold(rate)) if math.isfinite(ratio) else REFUSED


def weaker(*cases: Evidence) -> Evidence:
    """The case that is furthest from passing, NaN being the furthest of all."""
    return min(cases, key=lambda case: -math.inf if math.isnan(case.margin) else case.margin)


def _noise(snr_db: float) -> float:
    return _clip((30 - snr_db) / 25, 0, 1)


def _clip(value: float, low: float, high: float) -> float:
    """NaN stays NaN."""
    return min(max(value, low), high)
