"""Speaker trials in which the enrolment and the reply are both digits, and so share their words."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soxr

from voxgate.lab import augment
from voxgate.lab.digit_logins import ANSWER, CODE, DigitSpeakers, mu_law
from voxgate.lab.progress import with_progress
from voxgate.lab.voice_trials import VoiceTrial, enroll_copies
from voxgate.lab.voice_workers import Audio, VoiceWorkers
from voxgate.runtime.speech import SAMPLE_RATE, Floats

# A code, a phone number with its code, and a very long answer.
_LENGTHS = (6, 16, 40)
_REPLIES = 10
_LINE_RATE = 8000
# Other strings than those that whole logins are evaluated on.
_SEED = 1


def measure_digit_voices(workers: VoiceWorkers, folder: Path) -> list[VoiceTrial]:
    """Everyone against everyone, with an enrolment that is whole, short or made by telephone."""
    speakers, rng = DigitSpeakers(folder, _SEED), np.random.default_rng(_SEED)
    people = ((speakers.enrollment(name), f"{folder}: {name}") for name in speakers.names)
    enrolled = dict(zip(speakers.names, enroll_copies(workers, people, rng), strict=True))
    trials = []
    for spoke in with_progress(speakers.names, "Voices on digits"):
        for _ in range(_REPLIES):
            for condition, audio in _replies(speakers, spoke, rng):
                heard = workers.hear([audio])
                replied = None if heard.quality.problem else workers.prepare(heard)
                for claimed, copies in enrolled.items():
                    against = copies[rng.choice(3, p=(0.65, 0.2, 0.15))]
                    measured = workers.measure(replied, against) if replied else None
                    own = claimed == spoke
                    trials.append(
                        VoiceTrial(claimed, spoke, own, "", False, False, folder, condition, measured)
                    )
    return trials


def _replies(speakers: DigitSpeakers, name: str, rng: np.random.Generator) -> Iterator[tuple[str, Audio]]:
    def say(count: int) -> Floats:
        return speakers.say(name, "".join(map(str, rng.integers(10, size=count))), rng.choice([ANSWER, CODE]))

    for count in _LENGTHS:
        yield f"{count} digits", mu_law(say(count))
    for condition, degrade in (("telephone", augment.add_telephone), ("noisy", augment.add_noise)):
        samples, rate = mu_law(say(rng.choice(_LENGTHS[:2])))
        degraded = degrade(soxr.resample(samples, rate, SAMPLE_RATE), rng)
        # Back to the line's rate, or noise above its band would pass for a good microphone.
        yield f"digits, {condition}", mu_law(soxr.resample(degraded, SAMPLE_RATE, _LINE_RATE))
