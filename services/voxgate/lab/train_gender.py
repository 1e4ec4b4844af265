"""Fits and calibrates the gender classifiers of Su, Jang and Chan."""

from dataclasses import dataclass
from itertools import pairwise, product
from typing import Self

import numpy as np
import torch
from rich.progress import track
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from torch import nn

from voxgate.gender.classifier import Network, Svm, reduce
from voxgate.lab.factor_analysis import fit_projection
from voxgate.lab.train_ivector import Ivectors
from voxgate.models.arrays import nest
from voxgate.runtime.speech import Floats
from voxgate.speaker.plda import Projection

COSTS = (0.1, 1, 10, 100, 1000)
GAMMAS = (0.01, 0.1, 1, 10, 100)
SVM_SIZE = 50
_FITTED, _SEARCHED = 6000, 1500
_HELD_OUT_EVERY = 4
_BATCH = 128


@dataclass(frozen=True)
class Labelled:
    vectors: Floats
    male: np.ndarray


@dataclass(frozen=True)
class GenderData:
    """Segments of known gender. The held-out speakers pick the SVM's parameters and calibrate."""

    fitted: Labelled
    held_out: Labelled
    lda: Projection

    @classmethod
    def of(cls, ivectors: Ivectors, rng: np.random.Generator) -> Self:
        source = ivectors.source
        # A change of speed can make a voice sound like the other gender.
        usable = (source.genders != "") & np.array([each.condition != "speed" for each in source.examples])
        held_out = np.zeros_like(usable)
        for gender in "mf":
            voices = rng.permutation(np.unique(source.voices[usable & (source.genders == gender)]))
            held_out |= np.isin(source.voices, voices[::_HELD_OUT_EVERY])
        fitted, held = (
            rng.permutation(np.flatnonzero(rows))[:_FITTED] for rows in (usable & ~held_out, held_out)
        )
        male = source.genders == "m"
        return cls(
            Labelled(ivectors.vectors[fitted], male[fitted]),
            Labelled(ivectors.vectors[held], male[held]),
            fit_projection(ivectors.vectors, source.voices, ivectors.vectors.shape[1]),
        )


def train_svm(data: GenderData, reduced: int) -> Svm:
    mean, lda = data.lda.mean.astype(np.float32), data.lda.matrix[:, :reduced].astype(np.float32)
    fitted, held_out = (reduce(each.vectors, mean, lda) for each in (data.fitted, data.held_out))

    def machine(cost: float, gamma: float, rows: int) -> SVC:
        return SVC(C=cost, gamma=gamma, class_weight="balanced").fit(fitted[:rows], data.fitted.male[:rows])

    def errors(parameters: tuple[float, float]) -> int:
        guesses = machine(*parameters, _SEARCHED).predict(held_out[:_SEARCHED])
        return int(np.sum(guesses != data.held_out.male[:_SEARCHED]))

    cost, gamma = min(track(list(product(COSTS, GAMMAS)), "Gender SVM"), key=errors)
    best = machine(cost, gamma, _FITTED)
    scale, offset = _calibration(best.decision_function(held_out), data.held_out.male)
    arrays = {
        "mean": mean,
        "lda": lda,
        "support": best.support_vectors_,
        "gamma": gamma,
        "weights": scale * best.dual_coef_[0],
        "bias": scale * best.intercept_[0] + offset,
    }
    return Svm({name: np.asarray(array, np.float32) for name, array in arrays.items()})


def train_network(data: GenderData, layers: int, epochs: int, seed: int) -> Network:
    """The hidden layers' widths fall linearly from the i-vector's to the one output."""
    torch.manual_seed(seed)
    mean, deviation = data.fitted.vectors.mean(axis=0), data.fitted.vectors.std(axis=0)
    inputs = torch.from_numpy((data.fitted.vectors - mean) / deviation)
    labels = torch.from_numpy(data.fitted.male.astype(np.float32))
    widths = np.linspace(inputs.shape[1], 1, layers + 2).round().astype(int).tolist()
    dense = [nn.Linear(*shape) for shape in pairwise(widths)]
    norms = [nn.BatchNorm1d(width) for width in widths[1:-1]]
    for layer in dense:
        nn.init.xavier_normal_(layer.weight)
        nn.init.zeros_(layer.bias)
    hidden = [
        step for pair in zip(dense, norms, strict=False) for step in (*pair, nn.ReLU(), nn.Dropout(0.35))
    ]
    model = nn.Sequential(*hidden, dense[-1])
    optimiser = torch.optim.Adam(model.parameters(), lr=3e-4, fused=True)
    for _ in track(range(epochs), "Gender network"):
        for rows in torch.randperm(len(inputs)).tensor_split(max(1, len(inputs) // _BATCH)):
            optimiser.zero_grad()
            loss = nn.functional.binary_cross_entropy_with_logits(model(inputs[rows])[:, 0], labels[rows])
            torch.autograd.backward(loss)
            optimiser.step()

    model.eval()
    fused = [nn.utils.fuse_linear_bn_eval(*pair) for pair in zip(dense, norms, strict=False)] + dense[-1:]
    weights = [layer.weight.detach().numpy().T.copy() for layer in fused]
    biases = [layer.bias.detach().numpy().copy() for layer in fused]
    weights[0] /= deviation[:, None]
    biases[0] -= mean @ weights[0]
    network = Network(nest({n: {"weights": weights[n], "biases": biases[n]} for n in range(len(fused))}))
    scale, offset = _calibration(network(data.held_out.vectors), data.held_out.male)
    weights[-1] *= scale
    biases[-1][:] = scale * biases[-1] + offset
    return network


def _calibration(outputs: np.ndarray, male: np.ndarray) -> tuple[float, float]:
    """Platt's scale and offset, at even priors."""
    fitted = LogisticRegression(class_weight="balanced").fit(outputs[:, None].astype(np.float64), male)
    return float(fitted.coef_[0, 0]), float(fitted.intercept_[0])
