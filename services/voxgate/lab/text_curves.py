"""Fits the curves of one way to be wrong, by logistic regression."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import optimize, special

from voxgate.fusion.text import Columns, Suspicion
from voxgate.runtime.speech import Doubles

Directions = Mapping[str, int]
"""For each measure: 1 if more of it may only help a reply, -1 if only harm it, 0 if either."""

_KNOTS = (0.002, 0.03, 0.15, 0.45, 0.75, 0.98)


def fit_suspicion(
    directions: Directions, right: Sequence[Columns], wrong: Sequence[Columns], penalty: float = 1e-4
) -> Suspicion:
    """Both sides weigh the same, so the odds are a likelihood ratio. Nobody says which word is wrong."""
    trials, is_wrong = [*right, *wrong], np.repeat([False, True], [len(right), len(wrong)])
    weights = 0.5 / np.where(is_wrong, len(wrong), len(right))
    sizes = np.array([max(len(columns[name]) for name in directions) for columns in trials])
    starts = np.cumsum(sizes) - sizes
    knots, ramps = zip(*(_ramps(name, trials, sizes) for name in directions), strict=True)
    centre = np.hstack(ramps).mean(axis=0)
    rows = np.hstack([np.ones((sizes.sum(), 1)), np.hstack(ramps) - centre])

    def loss(steps: Doubles) -> tuple[float, Doubles]:
        parts = np.exp((rows @ steps).clip(-80, 80))
        totals = np.add.reduceat(parts, starts)
        log_odds, rises = np.log(totals / sizes), np.append(0, steps[1:])
        value = weights @ (np.logaddexp(0, log_odds) - is_wrong * log_odds) + penalty * rises @ rises
        slopes = np.repeat(weights * (special.expit(log_odds) - is_wrong) / totals, sizes)
        return value, (slopes * parts) @ rows + 2 * penalty * rises

    counts = [len(each) - 1 for each in knots]
    signs = np.append(0, np.repeat(list(directions.values()), counts))
    bounds = optimize.Bounds(np.where(signs < 0, 0, -np.inf), np.where(signs > 0, 0, np.inf))
    best = optimize.minimize(loss, np.zeros(len(signs)), jac=True, bounds=bounds, options={"maxiter": 150}).x
    curves = {
        name: (points.tolist(), np.append(0, np.cumsum(rises)).round(3).tolist())
        for name, points, rises in zip(directions, knots, np.split(best[1:], np.cumsum(counts)), strict=False)
    }
    return Suspicion(round(float(best[0] - best[1:] @ centre), 3), curves)


def _ramps(name: str, trials: Sequence[Columns], sizes: np.ndarray) -> tuple[Doubles, Doubles]:
    """A measure's knots, and its values as ramps that each rise from 0 to 1 between two of them."""
    values = np.concatenate([columns[name] for columns in trials])
    if len(values) < sizes.sum():
        values = np.repeat(values, sizes)
    # A measure that is mostly one value still needs knots over the rest of its range.
    knots = np.unique(np.quantile(np.unique(values.round(3)), _KNOTS).round(3))
    return knots, ((values[:, None] - knots[:-1]) / np.diff(knots)).clip(0, 1)
