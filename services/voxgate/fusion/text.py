"""The keyword service's measures of a text -> evidence that it was said.

A reply can be wrong in several ways: it is another text, one word differs, or it holds more than the
text. Each way has its own odds against the right reply, a sum of one curve for each measure. The
odds add up, so any one way that looks likely brings the likelihood ratio down.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from voxgate.models.bundle import Bundle
from voxgate.runtime.evidence import Evidence
from voxgate.runtime.speech import Problem, Quality

Measures = Mapping[str, float]
Columns = Mapping[str, NDArray[np.float64]]

PART = "text_calibration"
LOWEST = -100.0
_NOTHING = Evidence(LOWEST, 0.0)


@dataclass(frozen=True)
class Suspicion:
    """The log odds of one way to be wrong. Curves run straight between their points and level beyond."""

    offset: float
    curves: Mapping[str, tuple[Sequence[float], Sequence[float]]]

    def log_odds(self, columns: Columns) -> float:
        """Over measures of words, any one of which may be the wrong one."""
        each = np.asarray(
            self.offset + sum(np.interp(columns[name], *curve) for name, curve in self._points.items())
        )
        return float(np.logaddexp.reduce(each) - math.log(len(each)))

    @cached_property
    def _points(self) -> dict[str, NDArray[np.float64]]:
        return {name: np.array(curve, np.float64) for name, curve in self.curves.items()}


@dataclass(frozen=True)
class TextCalibration:
    suspicions: Mapping[str, Suspicion]
    threshold: float

    def ratio(self, columns: Columns) -> float:
        return -float(np.logaddexp.reduce([each.log_odds(columns) for each in self.suspicions.values()]))

    def weigh(self, measures: Measures) -> Evidence:
        """Fails when a measure is missing or not finite."""
        columns = columns_of(measures)
        needed = {name for each in self.suspicions.values() for name in each.curves}
        words = {len(column) for name, column in columns.items() if name.startswith("word.")}
        if needed <= columns.keys() and len(words) <= 1 and math.isfinite(sum(measures.values())):
            return Evidence(self.ratio(columns), self.threshold)
        return _NOTHING

    @classmethod
    def from_document(cls, document: Mapping[str, Any]) -> Self:
        return cls(
            {name: Suspicion(**each) for name, each in document["suspicions"].items()}, document["threshold"]
        )


class TextFusion:
    def __init__(self, bundle: Bundle) -> None:
        self.calibrations = {
            name: TextCalibration.from_document(each) for name, each in bundle.document(PART).items()
        }
        """By the engines and the form of the text, as in `whisper/zh` or `hmm/en-digits`."""

    def knowledge(self, answers: Sequence[Measures], quality: Quality) -> Evidence:
        """The best of the accepted answers. Each is one more chance for a guess, so each raises the bar."""
        best = max((self.code(each, quality) for each in answers), key=lambda e: e.margin, default=_NOTHING)
        return Evidence(best.log_likelihood_ratio, best.threshold + math.log(len(answers) or 1))

    def code(self, measures: Measures, quality: Quality) -> Evidence:
        return weigh(self.calibrations, measures, quality)


def weigh(calibrations: Mapping[str, TextCalibration], measures: Measures, quality: Quality) -> Evidence:
    """One text. Audio that is merely too short for the voice check is long enough for a word."""
    calibration = calibrations.get(calibration_name(measures))
    if calibration is None or quality.problem not in (None, Problem.TOO_SHORT):
        return _NOTHING
    return calibration.weigh(measures)


def calibration_name(measures: Measures) -> str:
    """The keyword service sends it as a measure named `@NAME`."""
    return next((name[1:] for name in measures if name.startswith("@")), "")


def columns_of(measures: Measures) -> Columns:
    """`mean` gives a column of one value, and `0.fit`, `1.fit` and so on the column `word.fit`."""
    columns: dict[str, list[float]] = defaultdict(list)
    for name, value in sorted(measures.items()):
        _, of_word, measure = name.rpartition(".")
        columns[f"word.{measure}" if of_word else name].append(value)
    return {name: np.array(values) for name, values in columns.items()}
