"""Measures answers and codes as the keyword service does, and decides them as fusion does."""

from collections.abc import Sequence
from pathlib import Path

from voxgate.fusion.text import TextFusion, weigh
from voxgate.keyword.checker import System, TextChecker
from voxgate.lab.answer_findings import answer_findings
from voxgate.lab.calibrate_answers import Folds, open_set
from voxgate.lab.findings import Findings
from voxgate.models.engines import Models
from voxgate.runtime.evidence import Evidence


def evaluate_answers(
    models: Models,
    system: System | None,
    sets: Sequence[Path],
    variants: bool,
    folds: int | None,
    calibrate_on: Sequence[Path],
) -> tuple[list[Findings], list[Evidence]]:
    """A table for each set and one for them all, and the evidence for each of the sets' own trials.

    With `folds`, the calibration is refitted on `calibrate_on` without the speakers under test.
    """
    refitted_on = calibrate_on if folds else []
    sources = {folder: open_set(folder, models) for folder in (*sets, *refitted_on)}
    checker, shipped = TextChecker(models, system), TextFusion(models.bundle).calibrations
    measured = {
        folder: each.measure(checker, variants or folder in refitted_on) for folder, each in sources.items()
    }
    tested = {folder: [trial for trial in measured[folder] if variants or not trial.group] for folder in sets}
    pooled = [trial for trials in tested.values() for trial in trials]
    if folds:
        refit = Folds([trial for folder in refitted_on for trial in measured[folder]], pooled, folds)
        evidence = {folder: refit.weigh(trials) for folder, trials in tested.items()}
    else:
        evidence = {
            f: [weigh(shipped, t.measures, t.quality) for t in trials] for f, trials in tested.items()
        }
    findings = [answer_findings(f"{f}, {checker.name}", tested[f], evidence[f]) for f in tested]
    everything = [each for own in evidence.values() for each in own]
    if len(tested) > 1:
        findings.append(answer_findings(f"Pooled, {checker.name}", pooled, everything))
    return findings, [each for trial, each in zip(pooled, everything, strict=True) if not trial.group]
