"""Fits the curves of a text calibration by logistic regression."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import optimize, special

from voxgate.fusion.text import Columns, Suspicion
from voxgate.lab.metrics import Doubles

Directions = Mapping[str, int]
"""For each measure: 1 if more of it may only help a reply, -1 if only harm it, 0 if either."""

_KNOTS = (0.002, 0.03, 0.15, 0.45, 0.75, 0.98)
_PENALTY = 1e-4


class _Design:
    """One suspicion's measures as ramps, each rising from 0 to 1 between two knots."""

    def __init__(self, directions: Directions, trials: Sequence[Columns]) -> None:
        self._knots: dict[str, Doubles] = {}
        ramps, self.bounds = [], [(-np.inf, np.inf)]
        for name, direction in directions.items():
            values = np.concatenate([columns[name] for columns in trials])
            # A measure that is mostly one value still needs knots over the rest of its range.
            knots = self._knots[name] = np.unique(np.quantile(np.unique(values.round(3)), _KNOTS).round(3))
            ramps.append(((values[:, None] - knots[:-1]) / np.diff(knots)).clip(0, 1))
            self.bounds += [(0 if direction < 0 else -np.inf, 0 if direction > 0 else np.inf)] * (
                len(knots) - 1
            )
        self._sizes = np.array([len(columns[name]) for columns in trials])
        self._starts = np.cumsum(self._sizes) - self._sizes
        rows = np.hstack(ramps)
        self._centre = rows.mean(axis=0)
        self._rows = np.hstack([np.ones((len(rows), 1)), rows - self._centre]).astype(np.float32)

    def odds(self, steps: Doubles) -> tuple[Doubles, Doubles]:
        """Of each trial, and each row's part of that."""
        parts = np.exp((self._rows @ steps.astype(np.float32)).clip(-80, 80), dtype=np.float64)
        parts /= np.repeat(self._sizes, self._sizes)
        return np.add.reduceat(parts, self._starts), parts

    def gradient(self, slopes: Doubles, parts: Doubles) -> Doubles:
        """From the loss's slope in each trial's odds."""
        return np.asarray(
            (np.repeat(slopes, self._sizes) * parts).astype(np.float32) @ self._rows, np.float64
        )

    def suspicion(self, steps: Doubles) -> Suspicion:
        rises = np.split(steps[1:], np.cumsum([len(knots) - 1 for knots in self._knots.values()]))
        curves = {
            name: (knots.tolist(), np.append(0, np.cumsum(rise)).round(3).tolist())
            for (name, knots), rise in zip(self._knots.items(), rises, strict=False)
        }
        return Suspicion(round(float(steps[0] - steps[1:] @ self._centre), 3), curves)


def fit_suspicions(
    ways: Mapping[str, Directions], trials: Sequence[Columns], targets: np.ndarray, weights: Doubles
) -> dict[str, Suspicion]:
    """All ways at once. With equal `weights` on targets and on the rest, the result is a likelihood ratio."""
    designs = [_Design(directions, trials) for directions in ways.values()]
    cuts = np.cumsum([len(design.bounds) for design in designs])
    penalties = np.full(cuts[-1], _PENALTY)
    penalties[[0, *cuts[:-1]]] = 1e-7

    def loss(steps: Doubles) -> tuple[float, Doubles]:
        results = [design.odds(own) for design, own in zip(designs, np.split(steps, cuts[:-1]), strict=True)]
        odds = np.sum([each for each, _ in results], axis=0)
        value = weights @ (np.log1p(odds) - ~targets * np.log(odds)) + penalties @ steps**2
        slopes = weights * (special.expit(np.log(odds)) - ~targets) / odds
        gradients = [
            design.gradient(slopes, parts) for design, (_, parts) in zip(designs, results, strict=True)
        ]
        return value, np.concatenate(gradients) + 2 * penalties * steps

    bounds = [bound for design in designs for bound in design.bounds]
    best = optimize.minimize(loss, np.zeros(cuts[-1]), jac=True, bounds=bounds, options={"maxiter": 150}).x
    return {
        way: design.suspicion(steps)
        for way, design, steps in zip(ways, designs, np.split(best, cuts[:-1]), strict=True)
    }
