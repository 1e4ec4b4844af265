"""The decision rule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from voxgate.gateway.levels import Factors
from voxgate.runtime.evidence import Evidence
from voxgate.runtime.speech import Quality
from voxgate.v1.authentication_pb2 import OUTCOME_ACCEPT, OUTCOME_INCONCLUSIVE, OUTCOME_REJECT, Outcome


@dataclass(frozen=True)
class Findings:
    """What the workers found in one round. Audio with a problem is not scored, so it has no evidence."""

    quality: Quality
    identity: Evidence | None = None
    knowledge: Evidence | None = None
    freshness: Evidence | None = None
    male_log_odds: float | None = None
    milliseconds: Mapping[str, float] = field(default_factory=dict)


def decide(asked: Factors, rounds: Sequence[Findings], totp_passed: bool) -> Outcome.ValueType:
    """Everything asked for must pass by itself. Evidence that is missing or NaN fails."""
    if any(found.quality.problem for found in rounds):
        return OUTCOME_INCONCLUSIVE
    needed = [found.identity for found in rounds]
    if Factors.ANSWER in asked:
        needed += [found.knowledge for found in rounds]
    if Factors.CODE in asked:
        needed += [found.freshness for found in rounds]
    spoken = len(rounds) == asked.rounds and all(evidence and evidence.passes for evidence in needed)
    possessed = totp_passed or Factors.TOTP not in asked
    return OUTCOME_ACCEPT if spoken and possessed else OUTCOME_REJECT
