"""Measures both sides of the enrolment checks: honest audio refused, and bad audio let through."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import soxr

from voxgate.lab import augment
from voxgate.lab.corpus import Utterance, read_utterances
from voxgate.lab.findings import Findings
from voxgate.lab.metrics import share_of
from voxgate.lab.progress import in_parallel, with_progress
from voxgate.lab.voice_workers import Enrolled, VoiceWorkers
from voxgate.runtime.errors import InvalidArgument, SetupError
from voxgate.runtime.speech import SAMPLE_RATE, Floats, Seconds

Case = tuple[str, str, list[Floats]]
"""A kind of enrolment, whose it is, and its recordings."""


def is_refused(enrolled: Enrolled | None) -> bool:
    if enrolled is None:
        return True
    try:
        enrolled.enrollment.check()
    except InvalidArgument:
        return True
    return False


def evaluate_enrollment(workers: VoiceWorkers, folders: Sequence[Path]) -> Findings:
    def judge(kind: str, speaker: str, recordings: list[Floats]) -> tuple[str, str, bool]:
        return kind, speaker, is_refused(workers.enroll([(each, SAMPLE_RATE) for each in recordings]))

    outcomes: dict[str, dict[str, bool]] = defaultdict(dict)
    for folder in folders:
        for kind, speaker, outcome in in_parallel(judge, enrollment_cases(folder)):
            outcomes[kind][speaker] = outcome
    refused = {kind: share_of(list(each.values()), list(each)) for kind, each in outcomes.items()}
    return Findings(
        "Enrolments", {"cases": {k: len(each) for k, each in outcomes.items()}, "refused": refused}
    )


def enrollment_cases(folder: Path) -> Iterator[Case]:
    own: dict[str, list[Utterance]] = defaultdict(list)
    later: dict[str, list[Utterance]] = defaultdict(list)
    for utterance in read_utterances(folder):
        if utterance.role in ("enroll", "probe"):
            (own if utterance.role == "enroll" else later)[utterance.speaker].append(utterance)
    if len(own) < 2:
        raise SetupError(f"{folder} needs two or more speakers with utterances of the role enroll.")
    rng = np.random.default_rng(0)
    for speaker in with_progress(own, f"Enrolling {folder.name}"):
        others = [name for name in own if name != speaker]
        alike = [name for name in others if own[name][0].gender == own[speaker][0].gender] or others
        first, other = _first(own[speaker], 20), _first(own[alike[rng.integers(len(alike))]], 10)
        half, clip = _first(own[speaker], 10), _first(own[speaker], 5)
        yield "honest, 20 s", speaker, first
        yield "honest, 10 s", speaker, half
        yield "honest, by telephone", speaker, [augment.add_telephone(np.concatenate(first), rng)]
        yield "honest, in noise", speaker, [augment.add_noise(np.concatenate(first), rng, (5, 20))]
        if sessions := [each for each in later[speaker] if each.session != own[speaker][0].session]:
            yield "honest, several sessions", speaker, half + _first(sessions, 10)
        yield "two voices, separate files", speaker, half + other
        yield "two voices, one file", speaker, [np.concatenate(half + other)]
        yield "two voices, 20 s and 5 s", speaker, [*first, np.concatenate(other)[: 5 * SAMPLE_RATE]]
        yield "one clip in four files", speaker, [np.concatenate(clip)] * 4
        gap = np.zeros(rng.integers(SAMPLE_RATE // 2), np.float32)
        twice = np.concatenate([*half, gap, *(each / 2 for each in half)])
        yield "one clip twice, by telephone", speaker, [augment.add_telephone(twice, rng)]


def _first(utterances: Sequence[Utterance], seconds: Seconds) -> list[Floats]:
    """Their first seconds of audio, still as separate recordings."""
    recordings, wanted = [], int(seconds * SAMPLE_RATE)
    for utterance in utterances:
        recordings.append(soxr.resample(*utterance.audio(), SAMPLE_RATE)[:wanted])
        if not (wanted := wanted - len(recordings[-1])):
            break
    return recordings
