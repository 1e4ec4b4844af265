"""Su, Jang and Chan's four ways to use gender in verification.

It departs from the paper in two ways, so that nobody is locked out for an atypical voice: the user's
gender is what the classifier heard at enrolment, and `gated` needs both sides to be confident.
"""

import math
from collections.abc import Mapping
from typing import Literal

Strategy = Literal["independent", "dependent", "strict", "gated"]

_INDEPENDENT, _MALE, _FEMALE = "ivector", "ivector-male", "ivector-female"


def apply_strategy(
    measures: Mapping[str, float], enrolled: float, heard: float, strategy: Strategy, confidence: float
) -> dict[str, float] | None:
    """The measures to fuse, with the strategy's PLDA score as `ivector`, or None to reject outright.

    `enrolled` and `heard` are male log-odds, and `confidence` is the paper's t.
    """
    if math.isnan(enrolled) or math.isnan(heard):
        return None
    if strategy == "gated":
        strategy = "strict" if min(abs(enrolled), abs(heard)) > confidence else "independent"
    if strategy == "strict" and (enrolled > 0) != (heard > 0):
        return None
    chosen = {name: value for name, value in measures.items() if name not in (_MALE, _FEMALE)}
    if strategy != "independent" and _INDEPENDENT in chosen:
        chosen[_INDEPENDENT] = measures.get(_MALE if heard > 0 else _FEMALE, math.nan)
    return chosen
