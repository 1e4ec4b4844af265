"""The six tables of Chiu, Fan and Lin by their protocol: a closed set, where the others are the cohort."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from rich.progress import track

from voxgate.lab.metrics import Trials
from voxgate.lab.training_set import Example
from voxgate.models.gmm import Gmm, fit, grow
from voxgate.runtime.errors import SetupError
from voxgate.runtime.speech import FRAME_RATE, Floats
from voxgate.speaker.cepstra import cohort_frames
from voxgate.speaker.cohort import Pool, normalised

Curve = dict[float, float]
"""The F-measure at each value of what a table varies."""

COMPONENTS, ITERATIONS, COHORT = 15, 10, 50
_SIZES = (5, 10, 15, 20, 30, 45, 60)
_ITERATIONS = (5, 10, 20, 50)
_COHORTS = (10, 20, 30, 40, 50)
_TEST_SECONDS = (0.1, 0.2, 0.5, 1, 2, 3)
_ENROLMENT_SECONDS = (10, 30, 60, 120)
_TEST_SHARE = 0.1
_TEST_FRAMES = 3 * FRAME_RATE
# The paper's speakers enrol with 115 s on average.
_MAX_ENROLMENT_FRAMES = 120 * FRAME_RATE


@dataclass(frozen=True)
class Person:
    gender: str
    enrolment: Floats
    tests: list[Floats]

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "Person":
        """The last tenth of the recordings, or a little more, is cut into tests of 3 s of speech."""
        takes = [cohort_frames(example.speech(), "wide") for example in examples]
        if len(takes) == 1:
            takes = np.array_split(takes[0], round(1 / _TEST_SHARE))
        after = np.cumsum([len(take) for take in reversed(takes)])
        tested = int(np.searchsorted(after, max(_TEST_SHARE * after[-1], _TEST_FRAMES))) + 1
        tested = min(tested, len(takes) - 1)
        rest = np.concatenate(takes[-tested:])
        starts = range(0, len(rest) - _TEST_FRAMES + 1, _TEST_FRAMES)
        enrolment = np.concatenate(takes[:-tested])[:_MAX_ENROLMENT_FRAMES].copy()
        return cls(examples[0].utterance.gender, enrolment, [rest[at : at + _TEST_FRAMES] for at in starts])


@dataclass(frozen=True)
class PaperA:
    speakers: int
    tests: int
    components: Curve
    iterations: Curve
    nearest: Curve
    random: Curve
    claimed_gender: Curve
    """The cohort is of the claimed speaker's gender, as the paper's conclusion has it."""
    tested_gender: Curve
    """The cohort is of the test speaker's gender, as the paper's text has it."""
    test_seconds: Curve
    enrolment_seconds: Curve


def reproduce_a(examples: Sequence[Example], seed: int) -> PaperA:
    """`examples` are the clean ones of the speakers who take part."""
    by_speaker: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        by_speaker[example.utterance.speaker].append(example)
    people = [person for own in by_speaker.values() if (person := Person.of(own)).tests]
    if len(people) < 2:
        raise SetupError("Fewer than two speakers have enough speech for an enrolment and a test of 3 s.")
    closed = _ClosedSet(people)
    grown = [
        {
            size: gmm
            for gmm in grow(person.enrolment, max(_SIZES), ITERATIONS)
            if (size := len(gmm.weights)) in _SIZES
        }
        for person in track(people, "Paper A: components")
    ]
    standard = [each[COMPONENTS] for each in grown]
    frames = closed.frame_likelihoods(standard)
    means = frames.mean(axis=2)

    def refitted(iterations: int, seconds: int, test_frames: int) -> float:
        gmms = standard
        if (iterations, seconds) != (ITERATIONS, max(_ENROLMENT_SECONDS)):
            title = f"Paper A: {iterations} iterations on {seconds} s"
            gmms = [
                fit(p.enrolment[: seconds * FRAME_RATE], COMPONENTS, iterations) for p in track(people, title)
            ]
        return closed.f_measure(closed.frame_likelihoods(gmms, test_frames).mean(axis=2))

    pool = Pool.of(standard)
    distances = np.stack([pool.distances(gmm) for gmm in standard])
    shuffled = np.random.default_rng(seed).random(distances.shape)
    return PaperA(
        len(people),
        len(closed.spoke),
        {
            n: closed.f_measure(closed.frame_likelihoods([each[n] for each in grown]).mean(axis=2))
            for n in _SIZES
        },
        {count: refitted(count, max(_ENROLMENT_SECONDS), _TEST_FRAMES) for count in _ITERATIONS},
        {size: closed.f_measure(means, distances, size) for size in _COHORTS},
        {size: closed.f_measure(means, shuffled, size) for size in _COHORTS},
        {size: closed.f_measure(means, distances, size, "claimed") for size in _COHORTS},
        {size: closed.f_measure(means, distances, size, "tested") for size in _COHORTS},
        {s: closed.f_measure(frames[:, :, : round(s * FRAME_RATE)].mean(axis=2)) for s in _TEST_SECONDS},
        {seconds: refitted(ITERATIONS, seconds, FRAME_RATE) for seconds in _ENROLMENT_SECONDS},
    )


class _ClosedSet:
    """Every test against every speaker."""

    def __init__(self, people: Sequence[Person]) -> None:
        self._tests = [test for person in people for test in person.tests]
        self._genders = np.array([person.gender for person in people])
        self.spoke = np.repeat(np.arange(len(people)), [len(person.tests) for person in people])

    def frame_likelihoods(self, gmms: Sequence[Gmm], frames: int = _TEST_FRAMES) -> Floats:
        """(speakers, tests, frames)"""
        pool, everyone = Pool.of(gmms), np.arange(len(gmms))
        return np.stack([pool.log_likelihoods(test[:frames], everyone) for test in self._tests], axis=1)

    def f_measure(
        self,
        means: Floats,
        distances: np.ndarray | None = None,
        size: int | None = None,
        gender_of: Literal["claimed", "tested"] | None = None,
    ) -> float:
        """The cohort is the `size` nearest others, by default all of them."""
        scores = np.empty(means.shape)
        for claimed in range(len(means)):
            order = np.arange(len(means)) if distances is None else np.argsort(distances[claimed])
            others = order[order != claimed]
            for gender in set(self._genders):
                tests = self._genders[self.spoke] == gender
                wanted = self._genders[claimed] if gender_of == "claimed" else gender
                alike = others[self._genders[others] == wanted]
                cohort = (alike if gender_of and len(alike) else others)[:size]
                scores[claimed, tests] = normalised(means[claimed, tests], means[np.ix_(cohort, tests)])
        return Trials.of(scores.ravel(), (np.arange(len(means))[:, None] == self.spoke).ravel()).f_measure()
