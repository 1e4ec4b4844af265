"""The experiments of Su, Jang and Chan: two thirds of the speakers train, and the rest are tested."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxgate.fusion.gender import Strategy, apply_strategy
from voxgate.gender.classifier import Network, Svm
from voxgate.lab.metrics import Trials
from voxgate.lab.recipe import Recipe
from voxgate.lab.train_gender import SVM_SIZE, GenderData, train_network, train_svm
from voxgate.lab.train_ivector import Ivectors, IvectorTraining, Trained
from voxgate.lab.training_set import Example
from voxgate.models.gmm import Gmm
from voxgate.runtime.errors import SetupError
from voxgate.runtime.speech import CEPSTRA_RATE, Floats, Speech
from voxgate.speaker.cepstra import ubm_frames
from voxgate.speaker.ivector import Statistics, batch, statistics_of
from voxgate.speaker.ivector_scorer import MEASURES, IvectorSpace, Population

Curves = dict[str, dict[float, float]]
"""For each line of a figure, the error rate at each value along its axis."""

CONFIDENCE = 4.0
SHARES = tuple(tenths / 10 for tenths in range(11))
_CONFIDENCES = (0, 1, 2, 3, 4, 6, 8, 12, 16)
_SVM_SIZES, _DEPTHS = (10, 25, SVM_SIZE), (2, 4, 6)
# As on TIMIT: four recordings of about 3 s enrol a speaker, and others of that length test them.
_ROWS, _ENROLLED, _TESTED = 3 * CEPSTRA_RATE, 4, 6
_MIN_SPEAKERS = 6


@dataclass(frozen=True)
class PaperB:
    trained_speakers: int
    tested_speakers: int
    tests: int
    true_gender: Curves
    """EER against r, with the test speaker's gender known."""
    heard_gender: Curves
    """EER against r, with the SVM's."""
    confidence: Curves
    """EER of `gated` against t, for some r."""
    svm: Curves
    """Error against the reduced size, for each i-vector size."""
    network: Curves
    """Error against the number of hidden layers, for each i-vector size."""


@dataclass(frozen=True)
class _TestSet:
    enrolments: list[list[Statistics]]
    male: np.ndarray
    tests: list[Statistics]
    spoke: np.ndarray


def reproduce_b(examples: Sequence[Example], recipe: Recipe, seed: int) -> PaperB:
    """`examples` are clean, and hold the paper's cepstra."""
    rng, tested = np.random.default_rng(seed), set()
    for gender in "mf":
        speakers = sorted({each.utterance.speaker for each in examples if each.utterance.gender == gender})
        if len(speakers) < _MIN_SPEAKERS:
            raise SetupError(
                f"Paper B needs {_MIN_SPEAKERS} speakers of each gender; `{gender}` has {len(speakers)}."
            )
        tested |= set(rng.permutation(speakers)[::3].tolist())
    training = IvectorTraining(
        [e for e in examples if e.utterance.speaker not in tested], "wide", recipe, rng
    )
    trained = training.run()
    test_set = _test_set([each for each in examples if each.utterance.speaker in tested], trained.ubm)
    spaces = {name: IvectorSpace(arrays) for name, arrays in trained.spaces.items()}
    vectors = np.stack([spaces["everyone"].extractor.extract(test) for test in test_set.tests])
    heard = train_svm(GenderData.of(trained.ivectors, rng), SVM_SIZE)(vectors)
    known = np.where(test_set.male[test_set.spoke], math.inf, -math.inf)
    trials = _Trials(test_set, spaces)
    strategies: list[Strategy] = ["independent", "dependent", "strict", "gated"]
    gated = {t: trials.against_share("gated", heard, t) for t in _CONFIDENCES}
    return PaperB(
        len({each.utterance.speaker for each in training.examples}),
        len(test_set.male),
        len(test_set.tests),
        {name: trials.against_share(name, known) for name in strategies[:3]},
        {name: trials.against_share(name, heard) for name in strategies},
        {f"r = {r:g}": {t: curve[r] for t, curve in gated.items()} for r in SHARES[::2]},
        *_classifier_sweeps(training, trained, vectors, test_set, seed),
    )


def _test_set(examples: Sequence[Example], ubm: Gmm) -> _TestSet:
    by_speaker: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        by_speaker[example.utterance.speaker].append(example)
    male: list[bool] = []
    enrolments, tests, spoke = [], [], []
    for own in by_speaker.values():
        frames = ubm_frames(Speech.join([each.speech() for each in own[:50]]), "wide", True)[0]
        enrolled = min(len(frames) // 2, _ENROLLED * _ROWS)
        # Tests come from the far end, which is the likeliest to be another recording.
        ends = range(len(frames), enrolled + _ROWS - 1, -_ROWS)[:_TESTED]
        if ends:
            tests += [statistics_of(ubm, frames[end - _ROWS : end]) for end in ends]
            spoke += [len(male)] * len(ends)
            pieces = np.array_split(frames[:enrolled], _ENROLLED)
            enrolments.append([statistics_of(ubm, piece) for piece in pieces])
            male.append(own[0].utterance.gender == "m")
    if min(male.count(True), male.count(False)) < 2:
        raise SetupError("Paper B needs more speakers of each gender with 6 s of speech.")
    return _TestSet(enrolments, np.array(male), tests, np.array(spoke))


class _Trials:
    """Every test against every speaker, by plain PLDA ratios as in the paper."""

    def __init__(self, test_set: _TestSet, spaces: dict[Population, IvectorSpace]) -> None:
        def model(space: IvectorSpace, pieces: list[Statistics]) -> np.ndarray:
            return space.enrol(np.stack([space.extractor.extract(piece) for piece in pieces])).vector

        people = list(zip(test_set.enrolments, test_set.male, strict=True))
        independent = np.stack([model(spaces["everyone"], pieces) for pieces, _ in people])
        dependent = np.stack([model(spaces["male" if male else "female"], pieces) for pieces, male in people])
        ratios = []
        for name in MEASURES:
            probes = np.stack(
                [spaces[name].probe(spaces[name].extractor.extract(t)).vector for t in test_set.tests]
            )
            ratios.append(((independent if name == "everyone" else dependent) @ probes.T).ravel().tolist())
        self._measures = [dict(zip(MEASURES.values(), row, strict=True)) for row in zip(*ratios, strict=True)]
        claimed, self._test = np.indices((len(people), len(test_set.tests))).reshape(2, -1)
        spoke = test_set.spoke[self._test]
        # The paper takes the enrolled speaker's gender as declared, so that side is always confident.
        self._enrolled = np.where(test_set.male[claimed], math.inf, -math.inf).tolist()
        self._targets, self._across = claimed == spoke, test_set.male[claimed] != test_set.male[spoke]

    def against_share(
        self, strategy: Strategy, heard: np.ndarray, t: float = CONFIDENCE
    ) -> dict[float, float]:
        """The EER as the impostors of the other gender are weighted up to each share."""
        trials = zip(self._measures, self._enrolled, heard[self._test].tolist(), strict=True)
        chosen = (apply_strategy(*trial, strategy, t) for trial in trials)
        scores = np.array([each["ivector"] if each else -math.inf for each in chosen])
        order = np.argsort(scores, kind="stable")
        scores, targets, across = scores[order], self._targets[order], self._across[order]
        alike = ~targets & ~across
        return {
            r: Trials(
                scores, targets, targets + across * r / across.sum() + alike * (1 - r) / alike.sum()
            ).eer()
            for r in SHARES
        }


def _classifier_sweeps(
    training: IvectorTraining, trained: Trained, vectors: Floats, test_set: _TestSet, seed: int
) -> tuple[Curves, Curves]:
    recipe, sizes = training.recipe, {}
    statistics = training.statistics(trained.ubm)[1]
    for rank in (recipe.rank // 3, 2 * recipe.rank // 3):
        extractor = training.extractor(statistics, rank)
        source, ivectors = training.ivectors(trained.ubm, {"everyone": extractor})
        sizes[rank] = Ivectors(ivectors["everyone"], source), extractor.extract(batch(test_set.tests))
    sizes[recipe.rank] = trained.ivectors, vectors

    def error(classifier: Svm | Network, tests: Floats) -> float:
        return float(np.mean((classifier(tests) > 0) != test_set.male[test_set.spoke]))

    svm: Curves = {}
    network: Curves = {}
    for rank, (examples, tests) in sizes.items():
        data, name = GenderData.of(examples, training.rng), f"i-vector of {rank}"
        svm[name] = {size: error(train_svm(data, size), tests) for size in _SVM_SIZES}
        network[name] = {
            n: error(train_network(data, n, recipe.network_epochs, seed), tests) for n in _DEPTHS
        }
    return svm, network
