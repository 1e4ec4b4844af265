"""The token that an accepted login carries."""

import jwt

from voxgate.gateway.levels import Factors, name_of
from voxgate.gateway.store.attempts import Verdict
from voxgate.gateway.store.signing_keys import SigningKey

# Authentication methods, as RFC 8176 names them. Every login has "vbm", the voice.
_METHODS = {Factors.ANSWER: "kba", Factors.TOTP: "otp"}


def sign(verdict: Verdict, key: SigningKey, seconds: int) -> str:
    """The lifetime runs from the decision, so fetching it again buys no time."""
    attempt, issued = verdict.attempt, int(verdict.time.timestamp())
    claims = {
        "iss": f"voxgate/{attempt.tenant}",
        "aud": attempt.audience,
        "sub": verdict.user_name,
        "iat": issued,
        "exp": issued + seconds,
        "jti": attempt.id,
        "level": name_of(attempt.level),
        "amr": ["vbm", *(method for factor, method in _METHODS.items() if factor in attempt.factors)],
        "txn": attempt.transaction_id,
    }
    return jwt.encode(claims, key.private, "ES256", headers={"kid": key.id})
