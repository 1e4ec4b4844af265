"""Replaces a bundle's voice calibration, and compares the old with the new on the same trials."""

from collections.abc import Sequence

from voxgate.fusion.settings import FusionSettings
from voxgate.fusion.voice import VoiceFusion, system_name
from voxgate.lab.calibrate_voice import measure_for_calibration, write_calibration
from voxgate.lab.evaluate_speaker import Decided, Folds
from voxgate.lab.findings import Findings
from voxgate.lab.voice_trials import TrialSet
from voxgate.lab.voice_workers import VoiceWorkers
from voxgate.models.engines import Models

_FOLDS = 5


def recalibrate_voice(models: Models, sets: Sequence[TrialSet], rate: float) -> list[Findings]:
    """One table for each condition. Its `after` is cross-validated, so it holds for new speakers."""
    settings, workers = FusionSettings(), VoiceWorkers(models)
    old, trials = VoiceFusion.load(models.bundle, settings), measure_for_calibration(workers, sets)
    write_calibration(models, trials)
    stages = {"after": Folds(trials, trials, _FOLDS).fusion_for(workers.scorers)}
    if system_name(workers.scorers, settings.gender_strategy) in old.calibrations:
        stages = {"before": lambda trial: old, **stages}
    tables = []
    for condition in dict.fromkeys(trial.condition for trial in trials):
        group = [trial for trial in trials if trial.condition == condition]
        columns = {
            stage: Decided.by(fusion_for, workers.scorers, group, rate).figures()
            for stage, fusion_for in stages.items()
        }
        tables.append(Findings(f"Voice, {condition}", columns))
    return tables
