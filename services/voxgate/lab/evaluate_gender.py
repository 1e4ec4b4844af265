"""Classifies a set's recordings as the gender service does, and counts the errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from voxgate.lab.corpus import Utterance, read_utterances
from voxgate.lab.findings import Findings
from voxgate.lab.metrics import Estimate, Trials, bootstrap, share_of
from voxgate.lab.progress import in_parallel, with_progress
from voxgate.lab.voice_workers import VoiceWorkers
from voxgate.runtime.errors import SetupError


@dataclass(frozen=True)
class Classified:
    utterance: Utterance
    male_log_odds: float
    """0 for a recording with no speech."""

    @property
    def gender(self) -> str:
        return "m" if self.male_log_odds > 0 else "f" if self.male_log_odds < 0 else ""


def classify(workers: VoiceWorkers, folder: Path) -> list[Classified]:
    """One for each utterance, in the table's order."""

    def classified(utterance: Utterance) -> Classified:
        heard = workers.hear([utterance.audio()])
        return Classified(utterance, workers.prepare(heard).male_log_odds if heard.speech.voiced.any() else 0)

    return list(in_parallel(classified, zip(with_progress(read_utterances(folder), "Classifying"))))


def gender_findings(title: str, results: Sequence[Classified]) -> Findings:
    """Judges the probes, or every recording in a set that has none."""
    labelled = [each for each in results if each.utterance.gender]
    judged = [each for each in labelled if each.utterance.role == "probe"] or labelled
    if not judged:
        raise SetupError(f"{title}: no utterance has a gender to compare with.")
    groups = {
        name: [each for each in judged if each.utterance.gender in genders]
        for name, genders in (("all", "fm"), ("female", "f"), ("male", "m"))
    }
    return Findings(title, {name: _figures(group) for name, group in groups.items() if group})


def _figures(results: Sequence[Classified]) -> dict[str, Estimate | int]:
    speakers = [each.utterance.speaker for each in results]
    odds, male = [each.male_log_odds for each in results], [each.utterance.gender == "m" for each in results]
    return {
        "recordings": len(results),
        "error": share_of([each.gender != each.utterance.gender for each in results], speakers),
        "Cllr": bootstrap(Trials.cllr, odds, male, speakers),
    }
