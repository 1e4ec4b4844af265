"""The pure rules: the decision and the lock."""

import itertools
import math
from datetime import UTC, datetime, timedelta

import pytest

from voxgate.gateway.decision import Findings, decide
from voxgate.gateway.levels import Factors
from voxgate.gateway.lockout import Mark, standing
from voxgate.gateway.settings import GatewaySettings
from voxgate.runtime.evidence import Evidence
from voxgate.runtime.speech import Problem, Quality
from voxgate.v1.authentication_pb2 import OUTCOME_ACCEPT, OUTCOME_INCONCLUSIVE, OUTCOME_REJECT

CLEAN = Quality(3, 30, 0, False, None)
STRONG = Evidence(1000, 1)
STANDARD = Factors.ANSWER | Factors.CODE
NOW = datetime(2030, 1, 1, tzinfo=UTC)


def test_only_three_passes_accept():
    cases = [STRONG, Evidence(0.99, 1), Evidence(math.nan, 1), Evidence(9, math.nan), None]
    for evidence in itertools.product(cases, repeat=3):
        expected = OUTCOME_ACCEPT if all(case is STRONG for case in evidence) else OUTCOME_REJECT
        assert decide(STANDARD, [Findings(CLEAN, *evidence)], False) == expected


def test_every_round_and_the_totp_code_must_pass():
    good, high = Findings(CLEAN, STRONG, STRONG, STRONG), STANDARD | Factors.SECOND_ROUND | Factors.TOTP
    assert decide(high, [good, good], True) == OUTCOME_ACCEPT
    for rounds, totp in [([good, good], False), ([good], True), ([], True), ([good, Findings(CLEAN)], True)]:
        assert decide(high, rounds, totp) == OUTCOME_REJECT


def test_inconclusive_comes_from_quality_alone():
    noisy = Findings(Quality(3, 0, 0, False, Problem.TOO_NOISY))
    for first in (Findings(CLEAN, STRONG, STRONG, STRONG), Findings(CLEAN)):
        assert decide(STANDARD | Factors.SECOND_ROUND, [first, noisy], True) == OUTCOME_INCONCLUSIVE


@pytest.mark.parametrize(("failures", "seconds"), [(5, 60), (6, 120), (7, 240), (16, 86_400), (5000, 86_400)])
def test_locks_double_up_to_a_cap(failures, seconds):
    marks, until = [Mark(OUTCOME_REJECT, NOW)] * failures, NOW + timedelta(seconds=seconds)
    assert standing(marks, GatewaySettings(), NOW).locked_until == until
    after = standing(marks, GatewaySettings(), until)
    assert (after.locked_until, after.tries_left) == (None, 1)


def test_attempts_under_way_use_up_tries_but_do_not_lock():
    found = standing([Mark(OUTCOME_REJECT, NOW)] * 3 + [Mark(None, NOW)] * 2, GatewaySettings(), NOW)
    assert (found.locked_until, found.tries_left) == (None, 0)
