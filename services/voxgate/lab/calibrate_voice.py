"""Fits the voice calibration for every set of scorers that can be active."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from pathlib import Path
from typing import get_args

import numpy as np
from sklearn.linear_model import GammaRegressor, LogisticRegression

from voxgate.fusion.gender import Strategy, apply_strategy
from voxgate.fusion.settings import FusionSettings
from voxgate.fusion.voice import (
    PART,
    RATES,
    SCORERS,
    Doubles,
    VoiceCalibration,
    conditions_of,
    system_name,
    terms_of,
)
from voxgate.lab.voice_trials import TrialSet, VoiceTrial
from voxgate.lab.voice_workers import VoiceWorkers
from voxgate.models.engines import Models
from voxgate.runtime.errors import SetupError

# More replies from one impostor against one voice say little that the first ten did not.
_TRIALS_PER_PAIR = 10
_MIN_SPEAKERS = 6
_TARGET_PRIOR = 0.1
_PENALTY = 2e-4
_TAIL_TRIALS = 30
_ROUNDS, _CONFIDENCE = 100, 0.8


class Design:
    """Trials as arrays, under one gender strategy: those of one gender that reach the regression."""

    def __init__(self, trials: Iterable[VoiceTrial], strategy: Strategy, confidence: float) -> None:
        kept, measures, conditions = [], [], []
        for trial in trials:
            if trial.measured is None or trial.across_genders:
                continue
            whole, hearing = trial.measured.whole, trial.measured.hearing
            genders = hearing.enrolled_male_log_odds, hearing.heard_male_log_odds
            if (chosen := apply_strategy(whole, *genders, strategy, confidence)) is not None:
                kept.append(trial)
                measures.append(chosen)
                conditions.append(conditions_of(whole, hearing.quality))
        self.targets = np.array([trial.target for trial in kept], bool)
        if self.targets.all() or not self.targets.any():
            raise SetupError("Calibration needs both target and nontarget trials whose audio can be judged.")
        self.columns = {name: np.array([each[name] for each in measures]) for name in sorted(measures[0])}
        self.conditions = np.array(conditions)
        self.people, pairs = np.unique([(each.claimed, each.spoke) for each in kept], return_inverse=True)
        self.pairs = pairs.reshape(-1, 2)

    def fit(self, scorers: Iterable[str], without: Iterable[str] = ()) -> VoiceCalibration:
        """`without` names people whose trials are left out, on either side."""
        used = ~np.isin(self.people, list(without))[self.pairs].any(axis=1)
        names = tuple(name for name in self.columns if name.partition(".")[0] in scorers)
        scores = np.column_stack([self.columns[name][used] for name in names])
        conditions, targets = self.conditions[used], self.targets[used]
        if targets.all() or not targets.any():
            raise SetupError("Too few speakers are left to calibrate on. Use more speakers, or more folds.")
        weights = _fit_ratio(scores, conditions, targets)
        ratios, conditions = (terms_of(scores, conditions) @ weights)[~targets], conditions[~targets]
        mean = np.linalg.lstsq(conditions, ratios, rcond=1e-6)[0]
        errors = ratios - conditions @ mean
        variance = GammaRegressor(alpha=1e-4).fit(conditions[:, 1:], errors**2 + 1e-9)
        log_spread = np.r_[variance.intercept_, variance.coef_] / 2
        deviations = _fit_tail(errors / np.exp(conditions @ log_spread), self.pairs[used][~targets])
        return VoiceCalibration(names, weights, mean, log_spread, deviations)


def calibrate_voice(models: Models, sets: Sequence[Path]) -> None:
    """Writes the calibration into `models.bundle`. Rates that the sets are too small for are extrapolated."""
    trial_sets = [TrialSet(folder) for folder in sets]
    require_support(trial_sets, RATES[-1])
    write_calibration(models, measure_for_calibration(VoiceWorkers(models), trial_sets))


def measure_for_calibration(workers: VoiceWorkers, sets: Sequence[TrialSet]) -> list[VoiceTrial]:
    return [trial for each in sets for trial in each.measure_copies(workers)]


def require_support(sets: Sequence[TrialSet], rate: float) -> None:
    """By the rule of three, it takes 3 / rate trials to show that a rate is met."""
    trials = [trial for each in sets for trial in each.unmeasured()]
    pairs = Counter((t.claimed, t.spoke) for t in trials if not t.target and not t.across_genders)
    found, needed = sum(min(count, _TRIALS_PER_PAIR) for count in pairs.values()), math.ceil(3 / rate)
    speakers = len({trial.claimed for trial in trials if trial.target})
    if found < needed or speakers < _MIN_SPEAKERS:
        enough = max(_MIN_SPEAKERS, 2 * math.ceil(0.5 + math.sqrt(0.25 + needed / _TRIALS_PER_PAIR / 2)))
        raise SetupError(
            f"Too few speakers for a false-accept rate of {rate:g}: {speakers} speakers give {found} "
            f"same-gender impostor trials, counting up to {_TRIALS_PER_PAIR} a pair, and it takes {needed}. "
            f"Record about {enough} speakers, and try each against the others of their gender."
        )


def write_calibration(models: Models, trials: Sequence[VoiceTrial]) -> None:
    systems: dict[str, VoiceCalibration] = {}
    for strategy in get_args(Strategy):
        design = Design(trials, strategy, FusionSettings().gender_confidence)
        active = [name for name in SCORERS if name in design.columns]
        for size in range(1, len(active) + 1):
            for scorers in combinations(active, size):
                if (name := system_name(scorers, strategy)) not in systems:
                    systems[name] = design.fit(scorers)
    speakers = len({trial.claimed for trial in trials})
    documents = {name: calibration.document() for name, calibration in systems.items()}
    models.bundle.write_document(PART, {"speakers": speakers, "systems": documents})


def _fit_ratio(scores: Doubles, conditions: Doubles, targets: np.ndarray) -> Doubles:
    """Prior-weighted logistic regression (Brummer et al., 2007), as weights of `terms_of`."""
    centre, scale = scores.mean(axis=0), scores.std(axis=0) + 1e-9
    shares = np.where(targets, _TARGET_PRIOR / targets.sum(), (1 - _TARGET_PRIOR) / (~targets).sum())
    regression = LogisticRegression(C=1 / _PENALTY, solver="newton-cholesky", tol=1e-7)
    regression.fit(terms_of((scores - centre) / scale, conditions)[:, 1:], targets, sample_weight=shares)
    offset = regression.intercept_ - math.log(_TARGET_PRIOR / (1 - _TARGET_PRIOR))
    offsets, slopes = np.split(np.r_[offset, regression.coef_[0]], [conditions.shape[1]])
    slopes = slopes.reshape(-1, len(scale)) / scale
    offsets[: len(slopes)] -= slopes @ centre
    return np.concatenate([offsets, slopes.ravel()])


def _fit_tail(deviations: Doubles, pairs: np.ndarray) -> Doubles:
    """For each of RATES, an upper bound on the deviation that so many impostors reach.

    A few pairs of like voices make the whole tail, so the bound comes from resampling people.
    Past the rates that the trials can show, the tail is taken to fall exponentially.
    """
    order = np.argsort(-deviations)
    ranked, pairs, people = deviations[order], pairs[order], pairs.max() + 1
    lowest = min(_TAIL_TRIALS / len(ranked), RATES[-1])
    rates = np.r_[np.maximum(RATES, lowest), 10 * lowest]
    rng, present, rounds = np.random.default_rng(0), np.unique(pairs), []
    for _ in range(_ROUNDS):
        drawn = np.bincount(rng.choice(present, len(present)), minlength=people)
        above = np.cumsum(drawn[pairs[:, 0]] * drawn[pairs[:, 1]])
        rounds.append(ranked[np.searchsorted(above, rates * above[-1])])
    bounds = np.quantile(rounds, _CONFIDENCE, axis=0)
    per_decade = bounds[0] - bounds[-1]
    extended: Doubles = bounds[:-1] + per_decade * np.log10(rates[:-1] / RATES)
    return extended
