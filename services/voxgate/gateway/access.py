"""Who may call what. A service that is not listed here cannot be called."""

import math
import time
from dataclasses import dataclass

from structlog.contextvars import bind_contextvars

from voxgate.gateway.gateway import CALLER, Caller
from voxgate.gateway.store import api_keys
from voxgate.gateway.store.database import Database
from voxgate.gateway.store.tenants import Policy
from voxgate.runtime.errors import ResourceExhausted, Unauthenticated
from voxgate.runtime.interceptor import Context, Metadata
from voxgate.v1.admin_pb2 import SCOPE_ADMIN, SCOPE_AUTHENTICATE, SCOPE_ENROLL, SCOPE_OPERATOR

# Any one of the scopes will do. A method's own entry comes before its service's.
SCOPES = {
    "AuthenticationService": (SCOPE_AUTHENTICATE,),
    "AuthenticationService/GetDecision": (SCOPE_AUTHENTICATE, SCOPE_ADMIN),
    "AuthenticationService/GetSigningKeys": tuple(sorted(api_keys.EVERY_SCOPE)),
    "UserService": (SCOPE_ADMIN,),
    "UserService/Enroll": (SCOPE_ENROLL,),
    "UserService/EnrollStream": (SCOPE_ENROLL,),
    "UserService/SetQuestion": (SCOPE_ENROLL,),
    "UserService/ProvisionTotp": (SCOPE_ENROLL,),
    "UserService/OptOutUser": (SCOPE_ENROLL,),
    "UserService/GetUser": (SCOPE_AUTHENTICATE, SCOPE_ENROLL, SCOPE_ADMIN),
    "AdminService": (SCOPE_ADMIN,),
    "OperatorService": (SCOPE_OPERATOR,),
}
_BURST_SECONDS = 10
_REPLY_SECONDS = 0.2


@dataclass
class _Bucket:
    tokens: float
    filled_at: float

    def take(self, per_second: int, now: float) -> bool:
        self.tokens = min(self.tokens + (now - self.filled_at) * per_second, per_second * _BURST_SECONDS)
        self.filled_at = now
        allowed = self.tokens >= 1
        self.tokens -= allowed
        return allowed


class Access:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._buckets: dict[str, _Bucket] = {}

    async def admit(self, method: str, metadata: Metadata, context: Context) -> None:
        """The key is looked up on every call, so a revocation holds at once on every gateway."""
        scheme, _, secret = metadata.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise Unauthenticated(
                "API_KEY_INVALID", "Send an API key as `authorization: Bearer KEY` metadata."
            )
        key = await self._database.read(api_keys.find, secret.strip())
        if key is None:
            raise Unauthenticated("API_KEY_INVALID", "The API key is unknown, revoked or expired.")
        bind_contextvars(tenant=key.name, key=key.id)
        now, remaining = time.monotonic(), context.time_remaining()
        if not self._buckets.setdefault(key.id, _Bucket(math.inf, now)).take(key.calls_per_second, now):
            raise ResourceExhausted(
                "RATE_LIMITED", f"The key is limited to {key.calls_per_second} calls a second."
            )
        caller = Caller(
            key.name,
            key.id,
            scopes=frozenset(key.scopes),
            policy=Policy.of(key),
            model_version=key.model_version,
            deadline=math.inf if remaining is None else now + remaining - min(_REPLY_SECONDS, remaining / 5),
        )
        name = method.removeprefix("/voxgate.v1.")
        caller.require(*(SCOPES.get(name) or SCOPES[name.partition("/")[0]]))
        CALLER.set(caller)
