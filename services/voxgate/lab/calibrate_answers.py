"""Fits the calibration of answers and codes, for each set of engines and each form of text."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from voxgate.feature.front_end import FrontEnd
from voxgate.fusion.text import PART, TextCalibration, TextFusion, calibration_name, columns_of, weigh
from voxgate.keyword.checker import System, TextChecker
from voxgate.lab.answer_findings import answer_figures
from voxgate.lab.answer_trials import AnswerSet, Measured
from voxgate.lab.corpus import has_table
from voxgate.lab.digit_replies import DigitSet, holds_digits
from voxgate.lab.findings import Findings
from voxgate.lab.text_curves import Directions, fit_suspicions
from voxgate.models.bundle import Bundle
from voxgate.models.engines import Models
from voxgate.runtime.errors import SetupError
from voxgate.runtime.evidence import Evidence

# The share of each kind of wrong reply that may pass. The threshold is the lowest that meets them all.
FALSE_ACCEPT_RATES = {"other": 0.003, "near": 0.04, "wrong": 0.006}
MIN_SPEAKERS, MIN_TARGETS = 4, 100
_FOLDS = 5
_NEEDED = (
    f"Calibrating answers takes {MIN_TARGETS} right and {MIN_TARGETS} wrong ones of a language, or of digits, "
    f"from {MIN_SPEAKERS} speakers or more."
)

_MORE: Directions = {"unexplained": -1, "around_cost": 1, "around": -1}
_WORD: Directions = {
    **dict.fromkeys(["word.confidence", "word.fit", "word.pauses", "word.decoder"], 1),
    **dict.fromkeys(["word.sounds", "word.pace", "word.doubt", "word.rarity"], 0),
    **dict.fromkeys(["word.beside", "word.others", "word.decoder_next", "word.decoder_others"], 0),
}
_TEXT: Directions = {"mean": 1, "mean_fit": 1, "worst_stretch_fit": 1, "decoder": 1, "sounds": 0}
_WAYS: dict[str, dict[str, Directions]] = {
    "words": {"another text": _TEXT, "one word": _WORD, "more words": _MORE},
    "digits": {
        "another text": {"mean": 1, "mean_fit": 1},
        "one digit": {"wrong": 1, "worst_word_fit": 1, "mean_fit": 0},
        "fewer digits": {"missing": 1, "worst_word_fit": 1},
        "more digits": {"added": 1, **_MORE},
    },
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
    has_one = (models.bundle.folder / f"{PART}.json").exists()
    old = TextFusion(models.bundle if has_one else Bundle()).calibrations
    systems: list[System] = ["hmm", "whisper", "hmm+whisper"] if "whisper" in models.engines else ["hmm"]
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
    return {name: _fit_one(name, own) for name, own in by_name.items() if name and _enough(own)}


def _enough(trials: Sequence[Measured]) -> bool:
    labels = Counter(trial.target for trial in trials)
    return (
        min(labels[True], labels[False]) >= MIN_TARGETS and len({t.speaker for t in trials}) >= MIN_SPEAKERS
    )


def _fit_one(name: str, trials: Sequence[Measured]) -> TextCalibration:
    columns = [columns_of(trial.measures) for trial in trials]
    ways = {
        way: {measure: direction for measure, direction in directions.items() if measure in columns[0]}
        for way, directions in _WAYS["digits" if name.endswith("/digits") else "words"].items()
    }
    targets = np.array([trial.target for trial in trials])
    weights = 0.5 / np.where(targets, targets.sum(), (~targets).sum())
    suspicions = fit_suspicions(ways, columns, targets, weights)
    ratios = np.array([TextCalibration(suspicions, 0).ratio(each) for each in columns])
    thresholds = [0.0]
    for kind, rate in FALSE_ACCEPT_RATES.items():
        if (chosen := ~targets & [trial.kind == kind for trial in trials]).any():
            thresholds.append(float(np.quantile(ratios[chosen], 1 - rate)))
    return TextCalibration(suspicions, round(max(thresholds), 3))
