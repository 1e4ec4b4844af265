"""Fits the calibration of answers and codes, for each set of engines and each form of text."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from voxgate.feature.front_end import FrontEnd
from voxgate.fusion.text import PART, TextCalibration, TextFusion, calibration_name, columns_of, weigh
from voxgate.keyword.checker import System, TextChecker
from voxgate.lab.answer_findings import answer_figures
from voxgate.lab.answer_trials import AnswerSet, Measured
from voxgate.lab.corpus import has_table
from voxgate.lab.digit_replies import DigitSet, holds_digits
from voxgate.lab.findings import Findings
from voxgate.lab.text_curves import Directions, fit_suspicion
from voxgate.models.bundle import Bundle
from voxgate.models.engines import Models
from voxgate.runtime.errors import SetupError
from voxgate.runtime.evidence import Evidence

# The share of wrong replies that may pass, by kind and groups. The threshold is the lowest that meets
# them all, and never under zero. Degraded variants shape the curves, but do not set it.
FALSE_ACCEPT_RATES = {
    ("other", ("",)): 0.003,
    ("near", ("",)): 0.042,
    ("near", ("short",)): 0.08,
    ("wrong", ("", "phone number", "code after it")): 0.007,
}
MIN_SPEAKERS, MIN_TARGETS = 4, 100
# With fewer trials of its own kinds, a way is fitted on all the wrong ones.
_MIN_SHOWN = 20
_FOLDS = 5
_NEEDED = (
    f"Calibrating answers takes {MIN_TARGETS} right and {MIN_TARGETS} wrong ones "
    f"of a language, or of digits, from {MIN_SPEAKERS} speakers or more."
)


class _Way(NamedTuple):
    """One way to be wrong."""

    kinds: tuple[str, ...]
    """The trials that show it."""
    log_weight: float
    directions: Directions
    penalty: float = 1e-4


_AROUND = {"unexplained": -1, "around_cost": 1, "around": -1}
_WORD = {"word.confidence": 1, "word.fit": 1, "word.decoder": 1}
_CONTEXT = dict.fromkeys(["word.sounds", "word.pace", "word.others", "mean_fit"], 0)
_NEIGHBOURS = dict.fromkeys(["word.rarity", "word.beside", "word.decoder_next"], 0)
_TEXT = {"mean": 1, "mean_fit": 1, "worst_stretch_fit": 1, "decoder": 1, "sounds": 0}
_WAYS_OF_WORDS = {
    "another text": _Way(("other", "half"), 0.0, _TEXT, penalty=2e-5),
    "one word": _Way(("near",), -1.0, _WORD | _CONTEXT | _NEIGHBOURS),
    "more words": _Way(("guesses",), -0.5, _AROUND | {"sounds": 1}),
}
_WAYS_OF_DIGITS = {
    "another text": _Way(("other",), -3.0, {"mean": 1, "mean_fit": 1}),
    "one digit": _Way(("wrong",), -1.0, {"wrong": 1, "decoder": 1} | _WORD | _CONTEXT),
    "fewer digits": _Way(("missing",), -1.0, {"missing": 1, "worst_word_fit": 1, "decoder": 1}),
    "more digits": _Way(("added",), -1.0, {"added": 1} | _AROUND),
}


def calibrate_answers(models: Models, sets: Sequence[Path]) -> list[Findings]:
    """Writes into `models.bundle`, and returns each set's figures before and, cross-validated, after.

    Engines that are absent and forms of text that the sets hold too little of keep their calibration.
    """
    sources = {
        folder: open_set(folder, models)
        for folder in sets
        if has_table(folder, "answers") or holds_digits(folder)
    }
    old = TextFusion(models.bundle if models.bundle.has(PART) else Bundle()).calibrations
    systems: list[System] = ["hmm", "hmm+whisper"] if "whisper" in models.engines else ["hmm"]
    new: dict[str, TextCalibration] = {}
    for system in systems:
        checker = TextChecker(models, system)
        measured = {folder: source.measure(checker, variants=True) for folder, source in sources.items()}
        everything = [trial for trials in measured.values() for trial in trials]
        new |= fit(everything)
    if not new:
        raise SetupError(_NEEDED)
    models.bundle.write_document(PART, {name: asdict(each) for name, each in sorted((old | new).items())})
    folds, findings = Folds(everything, everything, _FOLDS), []
    for folder, trials in measured.items():
        own = [trial for trial in trials if not trial.group and folds.covers(trial)]
        before = [weigh(old, trial.measures, trial.quality) for trial in own]
        columns = {"before": answer_figures(own, before), "after": answer_figures(own, folds.weigh(own))}
        findings.append(Findings(f"Answers, {folder}", columns))
    return findings


def open_set(folder: Path, models: Models) -> AnswerSet | DigitSet:
    front_end = FrontEnd(mel="whisper" in models.engines)
    return DigitSet(folder, front_end) if holds_digits(folder) else AnswerSet(folder, front_end)


class Folds:
    """Judges each trial by a calibration fitted without its speaker's fold."""

    def __init__(self, calibration: Sequence[Measured], tested: Sequence[Measured], count: int) -> None:
        speakers = list(dict.fromkeys(trial.speaker for trial in tested))
        self._fold = {speaker: place % count for place, speaker in enumerate(speakers)}
        self._fitted = [
            fit([trial for trial in calibration if self._fold.get(trial.speaker) != fold])
            for fold in range(min(count, len(speakers)))
        ]

    def covers(self, trial: Measured) -> bool:
        """False if too little of the trial's form of text was left to fit on."""
        return (
            not trial.measures or calibration_name(trial.measures) in self._fitted[self._fold[trial.speaker]]
        )

    def weigh(self, trials: Sequence[Measured]) -> list[Evidence]:
        if not all(map(self.covers, trials)):
            raise SetupError(f"Too little is left when a fold is held out. {_NEEDED}")
        return [weigh(self._fitted[self._fold[t.speaker]], t.measures, t.quality) for t in trials]


def fit(trials: Sequence[Measured]) -> dict[str, TextCalibration]:
    by_name = defaultdict(list)
    for trial in trials:
        by_name[calibration_name(trial.measures)].append(trial)
    fitted = {name: _fit_one(name, own) for name, own in by_name.items() if name and _enough(own)}
    # Without Mandarin digits to fit on, English ones stand in, less the decoder, which reads only English.
    for name in [name for name in fitted if name.endswith("/en-digits")]:
        if (mandarin := name.replace("/en-", "/zh-")) not in fitted:
            fitted[mandarin] = _fit_one(mandarin, by_name[name])
    return fitted


def _enough(trials: Sequence[Measured]) -> bool:
    labels = Counter(trial.target for trial in trials)
    return (
        min(labels[True], labels[False]) >= MIN_TARGETS and len({t.speaker for t in trials}) >= MIN_SPEAKERS
    )


def _fit_one(name: str, trials: Sequence[Measured]) -> TextCalibration:
    columns = [columns_of(trial.measures) for trial in trials]
    known = {measure for measure in columns[0] if "/en" in name or "decoder" not in measure}
    right = [each for each, trial in zip(columns, trials, strict=True) if trial.target]
    # Few recordings have asides, but many replies do.
    right += [each for each, trial in zip(columns, trials, strict=True) if trial.kind == "aside"]
    wrong = [(each, trial.kind) for each, trial in zip(columns, trials, strict=True) if not trial.target]
    suspicions = {}
    for title, way in (_WAYS_OF_DIGITS if name.endswith("digits") else _WAYS_OF_WORDS).items():
        shown = [each for each, kind in wrong if kind in way.kinds]
        if len(shown) < _MIN_SHOWN:
            shown = [each for each, _ in wrong]
        directions = {measure: sign for measure, sign in way.directions.items() if measure in known}
        fitted = fit_suspicion(directions, right, shown, way.penalty)
        suspicions[title] = replace(fitted, offset=round(fitted.offset + way.log_weight, 3))
    ratios = np.array([TextCalibration(suspicions, 0).ratio(each) for each in columns])
    thresholds = [0.0]
    for (kind, groups), rate in FALSE_ACCEPT_RATES.items():
        if any(chosen := [not t.target and t.kind == kind and t.group in groups for t in trials]):
            thresholds.append(float(np.quantile(ratios[chosen], 1 - rate)))
    return TextCalibration(suspicions, round(max(thresholds), 3))
