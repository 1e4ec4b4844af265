"""Fits the discount for words that a reply shares with its enrolment, on trials of digits.

It is fitted apart from the regression, and on impostors alone. Sets of digits have few speakers and
one session each, so they can show how high other voices reach, but not how low an owner may fall.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import get_args

import numpy as np

from voxgate.fusion.gender import Strategy
from voxgate.fusion.settings import FusionSettings
from voxgate.fusion.voice import (
    DEFAULT_RATE,
    PART,
    SCORERS,
    VoiceCalibration,
    VoiceFusion,
    system_name,
    terms_of,
)
from voxgate.lab.calibrate_voice import Design, subsets, tail
from voxgate.lab.voice_trials import VoiceTrial
from voxgate.models.bundle import Bundle
from voxgate.runtime.errors import SetupError

MIN_SPEAKERS = 4
_DISCOUNTS = np.arange(0, 10, 0.02)


def fit_discount(
    design: Design, calibration: VoiceCalibration, without: Iterable[str] = ()
) -> VoiceCalibration:
    """With the least discount that holds impostors to the default rate under every condition."""
    if "embedding" in calibration.measures:
        # CAM++ was trained to ignore the words, and it carries nearly all the weight.
        return calibration
    used = design.leaving_out(without) & ~design.targets & (design.shared_ground > 0)
    if len(np.unique(design.pairs[used, 0])) < MIN_SPEAKERS:
        raise SetupError(
            f"Calibrating the voice on digits takes {MIN_SPEAKERS} speakers besides any that are held out, "
            "each with six or more takes of every digit."
        )
    scores = np.column_stack([design.columns[name] for name in calibration.measures])
    ratios = terms_of(scores, design.conditions) @ calibration.weights
    groups = [used & (design.groups == group) for group in np.unique(design.groups[used])]
    rate, threshold = np.array([DEFAULT_RATE]), calibration.threshold(DEFAULT_RATE)
    for discount in _DISCOUNTS:
        discounted = ratios - discount * design.shared_ground
        if all(tail(discounted[group], rate)[0] <= threshold for group in groups):
            return replace(calibration, discount=float(discount))
    raise SetupError(
        "No discount keeps other voices out on these digits. Is one speaker there under two names?"
    )


def write_discounts(bundle: Bundle, trials: Sequence[VoiceTrial]) -> None:
    """Changes nothing else of the bundle's voice calibration."""
    document, settings = bundle.document(PART), FusionSettings()
    calibrations = VoiceFusion.load(bundle, settings).calibrations
    for strategy in get_args(Strategy):
        design = Design(trials, strategy, settings.gender_confidence)
        for scorers in subsets([name for name in SCORERS if name in design.columns]):
            # Each strategy has its own i-vector calibrations, and they share the others.
            name = system_name(scorers, strategy)
            if name in calibrations and ("ivector" in scorers or strategy == "independent"):
                document["systems"][name] = fit_discount(design, calibrations[name]).document()
    bundle.write_document(PART, document)


def held_out_fusion(
    bundle: Bundle, trials: Sequence[VoiceTrial], scorers: Collection[str]
) -> Callable[[frozenset[str]], VoiceFusion]:
    """Given some people, the bundle's fusion with its discount fitted on everyone else."""
    settings = FusionSettings()
    name = system_name(scorers, settings.gender_strategy)
    calibration = VoiceFusion.load(bundle, settings).calibrations[name]
    design = Design(trials, settings.gender_strategy, settings.gender_confidence)
    return cache(lambda people: VoiceFusion({name: fit_discount(design, calibration, people)}, settings))
