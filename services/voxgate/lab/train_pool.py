"""Fits the background speakers that cohorts are drawn from."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from rich.progress import track

from voxgate.lab.recipe import Recipe
from voxgate.lab.training_set import Condition, Example
from voxgate.models.arrays import Arrays, nest
from voxgate.models.bands import BANDS, Band
from voxgate.models.gmm import Gmm, fit
from voxgate.runtime.errors import SetupError
from voxgate.runtime.speech import Speech
from voxgate.speaker.cepstra import cohort_frames
from voxgate.speaker.cohort import Pool

# As much speech as users enrol with, so that their mixtures and the pool's are equally sharp.
_MIN_SECONDS, _ENOUGH_SECONDS = 8, 20
_CONDITIONS: dict[Band, Condition] = {"wide": "clean", "narrow": "telephone"}


def train_pool(examples: Sequence[Example], recipe: Recipe, rng: np.random.Generator) -> Arrays:
    """As many men as women, if the corpus has them."""
    takes: dict[tuple[str, Condition], list[Example]] = defaultdict(list)
    for example in examples:
        takes[example.utterance.speaker, example.condition].append(example)
    gmms: dict[Band, list[Gmm]] = {band: [] for band in BANDS}
    male: list[bool] = []
    for gender, people in (("m", "men"), ("f", "women")):
        speakers = sorted({each.utterance.speaker for each in examples if each.utterance.gender == gender})
        before = len(male)
        for speaker in track(rng.permutation(speakers).tolist(), f"Cohort pool: {people}"):
            if len(male) - before >= recipe.pool_size // 2:
                continue
            enrolments = {band: _enrolment(takes[speaker, _CONDITIONS[band]]) for band in BANDS}
            if all(enrolments.values()):
                male.append(gender == "m")
                for band, pieces in enrolments.items():
                    frames = cohort_frames(Speech.join(pieces), band)
                    gmms[band].append(fit(frames, recipe.cohort_components, recipe.cohort_iterations))
        if len(male) == before:
            raise SetupError(
                f"None of the corpus's {people} has {_MIN_SECONDS} s of speech for the cohort pool."
            )
    pools = {band: Pool.of(own).gmms.arrays for band, own in gmms.items()}
    return {name: array.astype(np.float16) for name, array in nest(pools).items()} | {"male": np.array(male)}


def _enrolment(examples: list[Example]) -> list[Speech]:
    """Empty when there is too little speech."""
    pieces, seconds = [], 0.0
    for example in examples:
        pieces.append(example.speech())
        seconds += pieces[-1].speech_seconds
        if seconds >= _ENOUGH_SECONDS:
            break
    return pieces if seconds >= _MIN_SECONDS else []
