"""Fits the voice calibration for every set of scorers that can be active."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import get_args

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit

from voxgate.fusion.gender import Strategy, apply_strategy
from voxgate.fusion.settings import FusionSettings
from voxgate.fusion.voice import (
    PART,
    RATES,
    SCORERS,
    Conditions,
    VoiceCalibration,
    shared_ground,
    system_name,
    terms_of,
)
from voxgate.lab.voice_trials import TrialSet, VoiceTrial
from voxgate.lab.voice_workers import VoiceWorkers
from voxgate.models.bundle import Bundle
from voxgate.models.engines import Models
from voxgate.runtime.errors import SetupError
from voxgate.runtime.speech import Doubles

# More replies from one impostor against one voice say little that the first ten did not.
_TRIALS_PER_PAIR = 10
_MIN_SPEAKERS = 6
_MIN_SPEAKERS_ACROSS_SESSIONS = 12
_TARGET_PRIOR = 0.2
_PENALTY, _SLIGHT_PENALTY = 5e-4, 1e-5
# Fewer impostors than this above a threshold say little about its rate.
_TAIL_TRIALS = 10
# How many times the rate one set may reach under one condition. The papers' systems alone get no
# allowance: they take a shared microphone or shared words for a shared voice, so their rate travels worse.
_ALLOWANCE_WITH_EMBEDDING, _ALLOWANCE_WITHOUT = 2, 1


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
                conditions.append(Conditions.of(whole, hearing.quality))
        self.targets = np.array([trial.target for trial in kept], bool)
        if self.targets.all() or not self.targets.any():
            raise SetupError("Calibration needs both target and nontarget trials whose audio can be judged.")
        self.columns = {name: np.array([each[name] for each in measures]) for name in sorted(measures[0])}
        self.conditions = np.array(conditions)
        self.shared_ground = np.array(list(map(shared_ground, measures, conditions)))
        self.across_sessions = np.array([trial.across_sessions for trial in kept])
        _, self.groups = np.unique([f"{each.source} {each.condition}" for each in kept], return_inverse=True)
        self.people, pairs = np.unique([(each.claimed, each.spoke) for each in kept], return_inverse=True)
        self.pairs = pairs.reshape(-1, 2)

    def leaving_out(self, people: Iterable[str]) -> np.ndarray:
        """Which trials have none of these people, on either side."""
        return np.asarray(~np.isin(self.people, list(people))[self.pairs].any(axis=1))

    def fit(self, scorers: Collection[str], without: Iterable[str] = ()) -> VoiceCalibration:
        """With no discount. `without` names people whose trials are left out."""
        used = self.leaving_out(without)
        # Within one session the room passes for the voice, and a real login never shares a session.
        later = used & self.targets & self.across_sessions
        if len(np.unique(self.pairs[later])) >= _MIN_SPEAKERS_ACROSS_SESSIONS:
            used &= later | ~self.targets
        names = tuple(name for name in self.columns if name.partition(".")[0] in scorers)
        scores = np.column_stack([self.columns[name][used] for name in names])
        conditions, targets = self.conditions[used], self.targets[used]
        if targets.all() or not targets.any():
            raise SetupError("Too few speakers are left to calibrate on. Use more speakers, or more folds.")
        weights = _fit_ratio(scores, conditions, targets)
        ratios, groups = (terms_of(scores, conditions) @ weights)[~targets], self.groups[used][~targets]
        allowance = _ALLOWANCE_WITH_EMBEDDING if "embedding" in names else _ALLOWANCE_WITHOUT
        return VoiceCalibration(names, weights, _fit_thresholds(ratios, groups, allowance))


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
    discounts = discounts_of(models.bundle)
    for strategy in get_args(Strategy):
        design = Design(trials, strategy, FusionSettings().gender_confidence)
        for scorers in subsets([name for name in SCORERS if name in design.columns]):
            if (name := system_name(scorers, strategy)) not in systems:
                systems[name] = replace(design.fit(scorers), discount=discounts[name])
    speakers = len({trial.claimed for trial in trials})
    documents = {name: calibration.document() for name, calibration in systems.items()}
    models.bundle.write_document(PART, {"speakers": speakers, "systems": documents})


def discounts_of(bundle: Bundle) -> dict[str, float]:
    """Only digits can refit these, so a calibration keeps the bundle's own, or else the built-in ones."""
    documents = [each.document(PART) for each in (Bundle(), bundle) if each.has(PART)]
    return {name: system["discount"] for each in documents for name, system in each["systems"].items()}


def subsets(scorers: Sequence[str]) -> Iterator[tuple[str, ...]]:
    for size in range(1, len(scorers) + 1):
        yield from combinations(scorers, size)


def _fit_ratio(scores: Doubles, conditions: Doubles, targets: np.ndarray) -> Doubles:
    """The weights of `terms_of`.

    A penalty shares the weight out among measures that rise and fall together. It also shrinks the
    ratio, so the scale and offsets are then fitted again with next to none.
    """
    offsets, spread = 1 + conditions.shape[1], scores.std(axis=0) + 1e-9
    terms = terms_of(scores / spread, conditions)
    mix = _regress(terms, offsets, targets, _PENALTY)[offsets:]
    fused = np.column_stack([terms[:, :offsets], terms[:, offsets:] @ mix])
    *shifts, scale = _regress(fused, offsets, targets, _SLIGHT_PENALTY)
    return np.concatenate([shifts, scale * mix / np.resize(spread, len(mix))])


def _regress(terms: Doubles, offsets: int, targets: np.ndarray, penalty: float) -> Doubles:
    """Prior-weighted logistic regression. Past the offsets, no term may count against the speaker."""
    centre = np.r_[0, terms.mean(axis=0)[1:]]
    signed = np.where(targets, 1, -1)[:, None] * (terms - centre)
    shares = np.where(targets, _TARGET_PRIOR / targets.sum(), (1 - _TARGET_PRIOR) / (~targets).sum())
    penalties = np.r_[0, [_SLIGHT_PENALTY] * (offsets - 1), [penalty] * (len(centre) - offsets)]

    def cost(weights: Doubles) -> tuple[float, Doubles]:
        margins = signed @ weights
        loss = shares @ np.logaddexp(0, -margins) + penalties @ weights**2 / 2
        return float(loss), penalties * weights - (shares * expit(-margins)) @ signed

    lowest = np.where(np.arange(len(centre)) < offsets, -np.inf, 0)
    weights: Doubles = minimize(
        cost,
        np.zeros(len(centre)),
        method="L-BFGS-B",
        jac=True,
        bounds=Bounds(lowest, np.inf),
        options={"maxcor": 30, "ftol": 1e-10, "gtol": 1e-6},
    ).x
    weights[0] -= weights @ centre + math.log(_TARGET_PRIOR / (1 - _TARGET_PRIOR))
    return weights


def _fit_thresholds(ratios: Doubles, groups: np.ndarray, allowance: float) -> Doubles:
    """Impostors choose their conditions, so each set under each condition must come near the rate too."""
    rates = np.array(RATES)
    each = [tail(ratios[groups == group], allowance * rates) for group in np.unique(groups)]
    highest: Doubles = np.max([tail(ratios, rates), *each], axis=0)
    return highest


def tail(ratios: Doubles, rates: Doubles) -> Doubles:
    """The ratios that these shares of impostors reach, extrapolated past what the trials can show.

    Of true likelihood ratios, the share of impostors above t falls at least as fast as exp(-t).
    """
    shown = np.maximum(rates, min(_TAIL_TRIALS / len(ratios), RATES[-1]))
    thresholds: Doubles = np.quantile(ratios, 1 - shown) + np.log(shown / rates)
    return thresholds
