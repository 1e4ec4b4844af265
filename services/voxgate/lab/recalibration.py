"""Replaces a bundle's voice calibration, and compares the old with the new on the same trials."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from voxgate.fusion.settings import FusionSettings
from voxgate.fusion.voice import VoiceFusion, system_name
from voxgate.lab.calibrate_shared_words import MIN_SPEAKERS, held_out_fusion, write_discounts
from voxgate.lab.calibrate_voice import measure_for_calibration, write_calibration
from voxgate.lab.digit_voices import measure_digit_voices
from voxgate.lab.evaluate_speaker import Decided, Folds, FusionFor, System
from voxgate.lab.findings import Findings
from voxgate.lab.voice_trials import TrialSet, VoiceTrial
from voxgate.lab.voice_workers import VoiceWorkers
from voxgate.models.engines import Models

_FOLDS = 5


def recalibrate_voice(models: Models, sets: Sequence[TrialSet], rate: float) -> list[Findings]:
    """One table for each condition. Its `after` is cross-validated, so it holds for new speakers."""
    settings, workers = FusionSettings(), VoiceWorkers(models)
    old, trials = VoiceFusion.load(models.bundle, settings), measure_for_calibration(workers, sets)
    write_calibration(models, trials)
    stages = {"after": Folds(trials, trials, _FOLDS, models.bundle).fusion_for(workers.scorers)}
    if system_name(workers.scorers, settings.gender_strategy) in old.calibrations:
        stages = {"before": lambda trial: old, **stages}
    return _compare(stages, workers.scorers, trials, rate)


def recalibrate_shared_words(models: Models, folders: Sequence[Path], rate: float) -> list[Findings]:
    """The same for the discounts, which only the systems without the embedding have."""
    workers = VoiceWorkers(replace(models, engines=frozenset()))
    old = VoiceFusion.load(models.bundle, FusionSettings())
    trials = [trial for folder in folders for trial in measure_digit_voices(workers, folder)]
    write_discounts(models.bundle, trials)
    if len({trial.claimed for trial in trials}) < MIN_SPEAKERS + 2:
        return []  # Too few to hold out both sides of a trial.
    without = held_out_fusion(models.bundle, trials, workers.scorers)
    stages: dict[str, FusionFor] = {
        "before": lambda trial: old,
        "after": lambda trial: without(frozenset((trial.claimed, trial.spoke))),
    }
    return _compare(stages, workers.scorers, trials, rate, "Voice without CAM++")


def _compare(
    stages: dict[str, FusionFor],
    system: System,
    trials: Sequence[VoiceTrial],
    rate: float,
    title: str = "Voice",
) -> list[Findings]:
    tables = []
    for condition in dict.fromkeys(trial.condition for trial in trials):
        group = [trial for trial in trials if trial.condition == condition]
        columns = {
            stage: Decided.by(fusion_for, system, group, rate).figures()
            for stage, fusion_for in stages.items()
        }
        tables.append(Findings(f"{title}, {condition}", columns))
    return tables
