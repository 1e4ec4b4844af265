"""Error rates of a detector that accepts a trial when its score reaches a threshold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voxgate.runtime.speech import Doubles

Figure = Callable[["Trials"], float]

_ROUNDS = 300


class Rates(NamedTuple):
    false_accepts: float
    false_rejects: float


class Estimate(NamedTuple):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


class Curve(NamedTuple):
    """Both error rates at each distinct threshold, from accepting everything to accepting nothing."""

    thresholds: Doubles
    false_accepts: Doubles
    false_rejects: Doubles


@dataclass(frozen=True)
class Trials:
    """Scored trials, lowest score first. A figure that needs a kind of trial that is absent is NaN.

    >>> Trials.of([0.9, 0.6, 0.7, 0.1], [True, True, False, False]).eer()
    0.5
    """

    scores: Doubles
    targets: NDArray[np.bool_]
    weights: Doubles

    @classmethod
    def of(cls, scores: ArrayLike, targets: ArrayLike) -> "Trials":
        """A NaN counts as the lowest score, because the service rejects it."""
        ranked = _ranked(scores)
        order = np.argsort(ranked, kind="stable")
        return cls(ranked[order], np.asarray(targets, bool)[order], np.ones(len(order)))

    @cached_property
    def curve(self) -> Curve:
        edges = np.flatnonzero(np.r_[True, self.scores[1:] != self.scores[:-1], True])
        with np.errstate(invalid="ignore"):
            below = np.cumsum(np.r_[0, self.weights * self.targets])
            impostors_below = np.cumsum(np.r_[0, self.weights * ~self.targets])
            return Curve(
                np.r_[self.scores, np.inf][edges],
                1 - impostors_below[edges] / impostors_below[-1],
                below[edges] / below[-1],
            )

    def eer(self) -> float:
        """The rate at which both errors are equal, interpolated between the two nearest thresholds."""
        _, accepts, rejects = self.curve
        return float(np.interp(0, rejects - accepts, rejects)) if self._has_both() else np.nan

    def min_dcf(self, target_prior: float = 0.01) -> float:
        """The lowest detection cost at equal costs, as a share of the cost of the best fixed decision."""
        _, accepts, rejects = self.curve
        costs = target_prior * rejects + (1 - target_prior) * accepts
        return float(costs.min() / min(target_prior, 1 - target_prior))

    def cllr(self) -> float:
        """The cost in bits of taking the scores as natural-log likelihood ratios. Always saying 0 costs 1."""
        bits = np.logaddexp(0, np.where(self.targets, -self.scores, self.scores)) / np.log(2)
        return (self._mean(bits, self.targets) + self._mean(bits, ~self.targets)) / 2

    def f_measure(self) -> float:
        """The highest harmonic mean of precision and recall that any threshold gives."""
        _, accepts, rejects = self.curve
        targets, impostors = self.weights[self.targets].sum(), self.weights[~self.targets].sum()
        hits = (1 - rejects) * targets
        return float(np.max(2 * hits / (hits + targets + accepts * impostors)))

    def rates_at(self, threshold: float) -> Rates:
        accepted = self.scores >= threshold
        return Rates(self._mean(accepted, ~self.targets), self._mean(~accepted, self.targets))

    def false_rejects_at(self, false_accept_rate: float) -> float:
        index = np.argmax(self.curve.false_accepts <= false_accept_rate + 1e-12)
        return float(self.curve.false_rejects[index]) if self._has_both() else np.nan

    def _has_both(self) -> bool:
        return bool(self.weights[self.targets].any() and self.weights[~self.targets].any())

    def _mean(self, values: Doubles | NDArray[np.bool_], among: NDArray[np.bool_]) -> float:
        among = among & (self.weights > 0)
        return (
            float(np.average(values[among].astype(float), weights=self.weights[among]))
            if among.any()
            else np.nan
        )


def bootstrap(
    figure: Figure,
    scores: ArrayLike,
    targets: ArrayLike,
    speakers: Sequence[str],
    claimed: Sequence[str] | None = None,
) -> Estimate:
    """Resamples people, not trials, since one person's trials rise and fall together.

    `speakers` says who spoke in each trial. With `claimed`, an impostor's trial counts once for
    each pairing of its two people in the sample.
    """
    return bootstrap_each({"": figure}, scores, targets, speakers, claimed)[""]


def bootstrap_each(
    figures: Mapping[str, Figure],
    scores: ArrayLike,
    targets: ArrayLike,
    speakers: Sequence[str],
    claimed: Sequence[str] | None = None,
) -> dict[str, Estimate]:
    """`bootstrap` for several figures, on the same samples."""
    trials = Trials.of(scores, targets)
    order = np.argsort(_ranked(scores), kind="stable")
    names, people = np.unique([speakers, speakers if claimed is None else claimed], return_inverse=True)
    spoke, claim = people.reshape(2, -1)[:, order]
    rng = np.random.default_rng(0)
    rounds = []
    for _ in range(_ROUNDS):
        drawn = np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names))
        sample = Trials(
            trials.scores, trials.targets, drawn[spoke] * np.where(spoke == claim, 1.0, drawn[claim])
        )
        rounds.append([figure(sample) for figure in figures.values()])
    estimates = {}
    for (name, figure), values in zip(figures.items(), np.transpose(rounds), strict=True):
        defined = values[~np.isnan(values)].tolist() or [np.nan]
        low, high = np.quantile(defined, [0.025, 0.975], method="nearest")
        estimates[name] = Estimate(figure(trials), float(low), float(high))
    return estimates


def share_of(happened: Sequence[bool], speakers: Sequence[str]) -> Estimate:
    """How often something happened, with its interval over speakers."""
    everyone = np.ones(len(happened), bool)
    return bootstrap(lambda t: t.rates_at(0.5).false_rejects, np.logical_not(happened), everyone, speakers)


def _ranked(scores: ArrayLike) -> Doubles:
    values = np.asarray(scores, np.float64)
    return np.where(np.isnan(values), -np.inf, values)
