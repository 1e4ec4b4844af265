import math
from typing import get_args

import pytest

from voxgate.fusion.gender import Strategy, apply_strategy

INDEPENDENT, MALE, FEMALE = 1.0, 2.0, 3.0
MEASURES = {"gmm-ubm": 0.5, "ivector": INDEPENDENT, "ivector-male": MALE, "ivector-female": FEMALE}


@pytest.mark.parametrize(
    ("strategy", "enrolled", "heard", "expected"),
    [
        ("independent", 9, -9, INDEPENDENT),
        ("dependent", 9, 1, MALE),
        ("dependent", 9, -1, FEMALE),
        ("strict", -1, -1, FEMALE),
        ("strict", 1, -1, None),
        ("gated", 9, 5, MALE),
        ("gated", -9, -5, FEMALE),
        ("gated", 9, -5, None),
        ("gated", 9, -3, INDEPENDENT),
        ("gated", 3, -9, INDEPENDENT),
        ("gated", 3, 9, INDEPENDENT),
    ],
)
def test_each_strategy_picks_its_score_or_rejects(strategy, enrolled, heard, expected):
    chosen = apply_strategy(MEASURES, enrolled, heard, strategy, 4)
    assert chosen == (expected and {"gmm-ubm": 0.5, "ivector": expected})


@pytest.mark.parametrize("strategy", get_args(Strategy))
def test_nan_log_odds_reject(strategy):
    assert apply_strategy(MEASURES, math.nan, 9, strategy, 4) is None
    assert apply_strategy(MEASURES, 9, math.nan, strategy, 4) is None


def test_a_missing_dependent_score_does_not_fall_back():
    assert math.isnan(apply_strategy({"ivector": 1}, 9, 9, "dependent", 4)["ivector"])


def test_a_mismatch_rejects_even_with_no_ivector_scorer():
    assert apply_strategy({"embedding": 1}, 9, -9, "gated", 4) is None
    assert apply_strategy({"embedding": 1}, 9, 9, "gated", 4) == {"embedding": 1}
