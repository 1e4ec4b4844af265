"""Runs the speaker trials of a set: as recorded for evaluation, and in harder copies for calibration."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import soxr

from voxgate.feature.decoding import read_file
from voxgate.lab import augment
from voxgate.lab.corpus import read_speaker_trials, read_utterances
from voxgate.lab.progress import in_parallel, with_progress
from voxgate.lab.voice_workers import Audio, Enrolled, Measured, VoiceWorkers
from voxgate.runtime.errors import SetupError
from voxgate.runtime.speech import SAMPLE_RATE, Floats

AS_RECORDED = "as recorded"
_SHORTEST_ENROLLMENT = 8


@dataclass(frozen=True)
class VoiceTrial:
    claimed: str
    spoke: str
    """The file's path where the set does not say who spoke."""
    target: bool
    gender: str
    """That of the claimed speaker: `f`, `m` or empty."""
    across_genders: bool
    across_sessions: bool
    """The set says that the reply was recorded apart from the whole enrolment."""
    source: Path
    condition: str
    measured: Measured | None
    """None when the service would answer INCONCLUSIVE."""


class TrialSet:
    def __init__(self, folder: Path) -> None:
        self.folder, self.rows, utterances = folder, read_speaker_trials(folder), read_utterances(folder)
        self._genders = {each.speaker: each.gender for each in utterances if each.gender}
        self._spoke = {each.path: each.speaker for each in utterances}
        self._spoke |= {row.path: row.speaker for row in self.rows if row.target}
        self._sessions = {each.path: each.session for each in utterances}
        claimed = {row.speaker for row in self.rows}
        self._enrollments = defaultdict(list)
        for each in utterances:
            if each.role == "enroll" and each.speaker in claimed:
                self._enrollments[each.speaker].append(each)
        self._by_path: dict[Path, list[int]] = defaultdict(list)
        for index, row in enumerate(self.rows):
            self._by_path[row.path].append(index)

    def unmeasured(self) -> list[VoiceTrial]:
        """Who meets whom, known before any audio is read."""
        return [self._trial(index, AS_RECORDED, None) for index in range(len(self.rows))]

    def measure(self, workers: VoiceWorkers) -> list[VoiceTrial]:
        """One trial for each row of the table, in its order."""
        voices = in_parallel(partial(_enroll, workers), self._recordings())
        enrolled = dict(zip(self._enrollments, voices, strict=True))
        jobs = ((path, read_file(path), enrolled, AS_RECORDED) for path in self._paths("Scoring"))
        trials = {
            row: t for done in in_parallel(partial(self._run, workers), jobs) for row, t in done.items()
        }
        return [trials[index] for index in range(len(self.rows))]

    def measure_copies(self, workers: VoiceWorkers, seed: int = 0) -> list[VoiceTrial]:
        """Each row four times, against an enrolment that is whole, short or made by telephone."""
        rng = np.random.default_rng(seed)
        copies = zip(*enroll_copies(workers, self._recordings(), rng), strict=True)
        enrolled = [dict(zip(self._enrollments, voices, strict=True)) for voices in copies]

        def jobs() -> Iterator[tuple[Path, Audio, dict[str, Enrolled], str]]:
            for path in self._paths("Calibrating"):
                for condition, samples in _copies(soxr.resample(*read_file(path), SAMPLE_RATE), rng):
                    shares = (0.45, 0.15, 0.4) if condition == "telephone" else (0.65, 0.2, 0.15)
                    yield path, (samples, SAMPLE_RATE), enrolled[rng.choice(3, p=shares)], condition

        return [trial for done in in_parallel(partial(self._run, workers), jobs()) for trial in done.values()]

    def _recordings(self) -> Iterator[tuple[list[Audio], str]]:
        for name, utterances in self._enrollments.items():
            yield [utterance.audio() for utterance in utterances], f"{self.folder}: {name}"

    def _paths(self, verb: str) -> Iterator[Path]:
        yield from with_progress(self._by_path, f"{verb} {self.folder.name}")

    def _run(
        self, workers: VoiceWorkers, path: Path, audio: Audio, enrolled: dict[str, Enrolled], condition: str
    ) -> dict[int, VoiceTrial]:
        heard = workers.hear([audio])
        if heard.quality.problem:
            return {row: self._trial(row, condition, None) for row in self._by_path[path]}
        replied = workers.prepare(heard)
        return {
            row: self._trial(row, condition, workers.measure(replied, enrolled[self.rows[row].speaker]))
            for row in self._by_path[path]
        }

    def _trial(self, index: int, condition: str, measured: Measured | None) -> VoiceTrial:
        row = self.rows[index]
        spoke = self._spoke.get(row.path, str(row.path))
        genders = self._genders.get(row.speaker, ""), self._genders.get(spoke, "")
        across = set(genders) == {"f", "m"}
        session, enrolled = self._sessions.get(row.path), self._enrollments[row.speaker]
        apart = bool(session) and all(each.session not in ("", session) for each in enrolled)
        return VoiceTrial(
            row.speaker, spoke, row.target, genders[0], across, apart, self.folder, condition, measured
        )


def enroll_copies(
    workers: VoiceWorkers, people: Iterable[tuple[list[Audio], str]], rng: np.random.Generator
) -> Iterator[tuple[Enrolled, Enrolled, Enrolled]]:
    """Each person whole, short and by telephone. Beside their recordings is a name for error messages."""

    def by_telephone(recordings: list[Audio]) -> Audio:
        joined = np.concatenate([soxr.resample(*audio, SAMPLE_RATE) for audio in recordings])
        return augment.add_telephone(joined, rng), SAMPLE_RATE

    def enroll(recordings: list[Audio], who: str, line: Audio) -> tuple[Enrolled, Enrolled, Enrolled]:
        whole = _enroll(workers, recordings, who)
        return whole, _enroll(workers, recordings, who, _SHORTEST_ENROLLMENT), workers.enroll([line]) or whole

    return in_parallel(enroll, ((recordings, who, by_telephone(recordings)) for recordings, who in people))


def _enroll(workers: VoiceWorkers, recordings: list[Audio], who: str, limit: float = 0) -> Enrolled:
    if not (enrolled := workers.enroll(recordings, limit)):
        raise SetupError(f"{who} has no speech in the enrolment audio.")
    return enrolled


def _copies(samples: Floats, rng: np.random.Generator) -> Iterator[tuple[str, Floats]]:
    def cut(shortest: float, longest: float) -> Floats:
        """The loudest stretch of a random length."""
        length = int(rng.uniform(shortest, longest) * SAMPLE_RATE)
        if len(samples) <= length:
            return samples
        energy = np.cumsum(np.square(samples, dtype=np.float64))
        return samples[np.argmax(energy[length:] - energy[:-length]) :][:length]

    yield AS_RECORDED, samples
    if samples.any():
        yield "short", cut(0.7, 1.8)
        yield "telephone", augment.add_telephone(cut(1, 5), rng)
        yield "noisy", augment.add_noise(cut(1.5, 5), rng)
