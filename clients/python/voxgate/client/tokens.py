"""Checks the token of an accepted login, offline. It needs the `tokens` extra."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache

import jwt

from voxgate.client.results import Level

_CLOCK_SKEW_SECONDS = 5
_parse_keys = lru_cache(maxsize=16)(jwt.PyJWKSet.from_json)


class InvalidToken(Exception):
    """The token does not prove a login. The message says why."""


class UnknownKey(InvalidToken):
    """None of the keys signed the token. After a rotation, fetching them again will help."""


@dataclass(frozen=True)
class Proof:
    """What a token proves. It holds until it expires; remember `decision_id` to honour it only once."""

    user_id: str
    level: Level
    methods: tuple[str, ...]
    transaction_id: str
    decision_id: str
    expires_at: datetime


def verify_token(
    token: str,
    keys: str,
    *,
    audience: str,
    minimum_level: Level = Level.CODE,
    transaction_id: str | None = None,
) -> Proof:
    """`keys` is what `Client.signing_keys` returned. Fetch it again after a rotation."""
    try:
        key = _parse_keys(keys)[jwt.get_unverified_header(token).get("kid", "")]
        claims = jwt.decode(token, key, ["ES256"], audience=audience, leeway=_CLOCK_SKEW_SECONDS)
    except KeyError:
        raise UnknownKey("The token was not signed by any of these keys.") from None
    except jwt.PyJWTError as error:
        raise InvalidToken(str(error)) from error
    level = Level(claims["level"])
    if level.number < Level(minimum_level).number:
        raise InvalidToken(f"The login's level is {level}, and {minimum_level} is needed.")
    if transaction_id is not None and claims["txn"] != transaction_id:
        raise InvalidToken("The token is for another transaction.")
    expires_at = datetime.fromtimestamp(claims["exp"], UTC)
    return Proof(claims["sub"], level, tuple(claims["amr"]), claims["txn"], claims["jti"], expires_at)
