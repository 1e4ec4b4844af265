"""Runs whole logins through every worker's own functions, and counts who gets in."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from voxgate.fusion.settings import FusionSettings
from voxgate.fusion.text import TextFusion
from voxgate.fusion.voice import VoiceFusion
from voxgate.keyword.checker import Expected, TextChecker
from voxgate.lab.answer_trials import Measured
from voxgate.lab.calibrate_answers import Folds, open_set
from voxgate.lab.calibrate_shared_words import held_out_fusion
from voxgate.lab.digit_logins import DigitSpeakers, Login
from voxgate.lab.digit_voices import measure_digit_voices
from voxgate.lab.evaluate_enrollment import is_refused
from voxgate.lab.findings import Findings
from voxgate.lab.metrics import Estimate, share_of
from voxgate.lab.progress import in_parallel, with_progress
from voxgate.lab.voice_workers import Enrolled, VoiceWorkers
from voxgate.models.engines import Models
from voxgate.runtime.errors import SetupError
from voxgate.runtime.evidence import Evidence

CHECKS = ("voice", "answer", "code", "code's voice")


@dataclass(frozen=True)
class Attempt:
    kind: str
    claimed: str
    evidence: dict[str, Evidence]
    """By CHECKS. Empty when the service would answer INCONCLUSIVE."""

    def passes(self, *checks: str) -> bool:
        return bool(self.evidence) and all(self.evidence[check].passes for check in checks)


class LoginPath:
    """The order in which the gateway calls the workers."""

    def __init__(self, models: Models, rate: float) -> None:
        self.workers, self.checker, self._rate = VoiceWorkers(models), TextChecker(models), rate
        self._voice, self._text = VoiceFusion.load(models.bundle, FusionSettings()), TextFusion(models.bundle)

    def attempt(
        self, login: Login, enrolled: Enrolled, refit: Folds | None, fusion: VoiceFusion | None = None
    ) -> Attempt:
        """`refit` judges the words and `fusion` the voice, in place of the bundle's calibrations."""
        fusion = fusion or self._voice
        heard = self.workers.hear([login.audio])
        if heard.quality.problem:
            return Attempt(login.kind, login.claimed, {})
        texts = self.checker.check(heard.speech, Expected("en", [login.answer], login.code))
        voice = self.workers.measure(self.workers.prepare(heard, texts.span), enrolled)
        answer, code = texts.answers[0], texts.code or {}
        if refit:
            words = refit.weigh(
                [
                    Measured("", login.kind, True, login.claimed, each, heard.quality)
                    for each in (answer, code)
                ]
            )
        else:
            words = [self._text.knowledge([answer], heard.quality), self._text.code(code, heard.quality)]
        evidence = (
            fusion.identity(voice.whole, voice.hearing, self._rate),
            *words,
            fusion.identity(voice.code or {}, voice.hearing, self._rate),
        )
        return Attempt(login.kind, login.claimed, dict(zip(CHECKS, evidence, strict=True)))


def attempt_logins(models: Models, folder: Path, turns: int, rate: float, folds: int | None) -> list[Attempt]:
    """`turns` logins of each kind against each speaker."""
    speakers, path, attempts = DigitSpeakers(folder), LoginPath(models, rate), list[Attempt]()
    refit, without = None, None
    if folds:
        measured = open_set(folder, models).measure(path.checker, variants=True)
        refit = Folds(measured, measured, folds)
        if "embedding" not in path.workers.scorers:
            trials = measure_digit_voices(path.workers, folder)
            without = held_out_fusion(models.bundle, trials, path.workers.scorers)
    for name in with_progress(speakers.names, "Logging in"):
        enrolled = path.workers.enroll(speakers.enrollment(name))
        if enrolled is None or is_refused(enrolled):
            raise SetupError(f"{folder}: the service would refuse the enrolment of {name}.")
        jobs = (
            (login, enrolled, refit, without(frozenset((name, login.other))) if without else None)
            for turn in range(turns)
            for login in speakers.logins(name, turn)
        )
        attempts += in_parallel(path.attempt, jobs)
    return attempts


def login_findings(attempts: list[Attempt]) -> list[Findings]:
    by_kind: dict[str, list[Attempt]] = defaultdict(list)
    for attempt in attempts:
        by_kind[attempt.kind].append(attempt)

    def passing(*checks: str) -> dict[str, Estimate | int]:
        return {
            kind: share_of([each.passes(*checks) for each in group], [each.claimed for each in group])
            for kind, group in by_kind.items()
        }

    totals: dict[str, dict[str, Estimate | int]] = {
        "logins": {kind: len(group) for kind, group in by_kind.items()},
        "inconclusive": {kind: sum(not each.evidence for each in group) for kind, group in by_kind.items()},
        "accepted": passing(*CHECKS),
    }
    return [
        Findings("Logins", totals),
        Findings("Checks passed", {check: passing(check) for check in CHECKS}),
    ]
