"""Fits the bundle parts of the papers' speaker and gender systems."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from voxgate.gender import classifier
from voxgate.lab.corpus import Utterance
from voxgate.lab.recipe import Recipe
from voxgate.lab.train_gender import SVM_SIZE, GenderData, train_network, train_svm
from voxgate.lab.train_ivector import IvectorTraining
from voxgate.lab.train_pool import train_pool
from voxgate.lab.training_set import Condition, Example
from voxgate.models.arrays import nest
from voxgate.models.bands import BANDS, Band
from voxgate.models.bundle import Bundle
from voxgate.runtime.errors import SetupError
from voxgate.speaker import cohort_scorer, gmm_ubm, ivector_scorer

# The narrow band reads only what a telephone carries, so wide-band copies teach it too.
_LEFT_OUT: dict[Band, Condition] = {"wide": "telephone", "narrow": "clean"}
_MIN_SPEAKERS = 4


def require_speakers(utterances: Iterable[Utterance], when: str = "") -> None:
    found = Counter({each.speaker: each.gender for each in utterances}.values())
    if min(found["f"], found["m"]) < _MIN_SPEAKERS:
        raise SetupError(
            f"Training needs at least {_MIN_SPEAKERS} women and {_MIN_SPEAKERS} men, marked f and m in the "
            f"`gender` column or spk2gender. The corpus has {found['f']} and {found['m']}{when}."
        )


def train_classic(examples: Sequence[Example], bundle: Bundle, recipe: Recipe, seed: int) -> None:
    require_speakers((example.utterance for example in examples), " whose recordings hold speech")
    pool_rng, *band_rngs = np.random.default_rng(seed).spawn(3)
    bundle.write_document("manifest", {"cepstra": recipe.paper_framing})
    bundle.write_arrays(cohort_scorer.PART, train_pool(examples, recipe, pool_rng))
    ubms, spaces, classifiers = {}, {}, {}
    for band, rng in zip(BANDS, band_rngs, strict=True):
        usable = [example for example in examples if example.condition != _LEFT_OUT[band]]
        trained = IvectorTraining(usable, band, recipe, rng).run()
        ubms[band] = trained.ubm.arrays
        spaces[band] = nest(trained.spaces)
        data = GenderData.of(trained.ivectors, rng)
        network = train_network(data, recipe.network_layers, recipe.network_epochs, seed)
        classifiers[band] = nest({"svm": train_svm(data, SVM_SIZE).arrays, "network": network.arrays})
    bundle.write_arrays(gmm_ubm.PART, nest(ubms) | {"paper_framing": np.array(recipe.paper_framing)})
    bundle.write_arrays(ivector_scorer.PART, nest(spaces))
    bundle.write_arrays(classifier.PART, nest(classifiers))
