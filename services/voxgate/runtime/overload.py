"""The gateway's door. It refuses work that could not be served promptly, before that work costs anything.

Load is the number of callers who are waiting for Voxgate, so a stream whose speaker is still talking is
none. By Little's law, that number over the rate of decisions is the wait that a newcomer would have. The
door therefore needs no telling how large the fleet behind it is.

A challenge costs little until its reply comes, seconds later. A door that only opened and shut would let
in a flood and then starve the workers. So in a lasting overload new work is also paced, a little below
the measured capacity, and the pace probes upwards along a cubic curve, as in TCP CUBIC.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise

from voxgate.runtime.errors import ResourceExhausted

_REPLIES = {"Authenticate", "AuthenticateStream"}
_NEW_WORK = {"CreateChallenge", "Verify", "VerifyStream", "Enroll", "EnrollStream"}
_COSTS_LATER = {"CreateChallenge", "VerifyStream", "EnrollStream"}
_SCORED = (_REPLIES | _NEW_WORK) - {"CreateChallenge"}

BURST = 32
"""Callers who may always wait at once."""
_LASTING_SECONDS = 2
_MEMORY_SECONDS = 15
_BACK_OFF = 0.9
_DOUBLING_SECONDS = 12


def overloaded() -> ResourceExhausted:
    return ResourceExhausted("OVERLOADED", "The service is at capacity. Retry with backoff.")


class Door:
    def __init__(self, max_wait_seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._max_wait, self._clock = max_wait_seconds, clock
        self.waiting = 0
        self._scored = deque([0, 0], maxlen=_MEMORY_SECONDS)
        self._second = int(clock())
        self._capacity = 0.0
        self._full_since = self._full_at = self._paced_until = -math.inf
        self._tokens, self._filled_at = 0.0, clock()

    def check(self, method: str) -> None:
        """A reply has twice the room of new work, and administration is never refused."""
        now = self._tick()
        limit = max(BURST, self._capacity * self._max_wait)
        if full := self.waiting >= limit:
            self._note_full(now)
        if method in _REPLIES:
            refused = self.waiting >= 2 * limit
        elif now < self._paced_until:
            refused = method in _NEW_WORK and (self._refill(now) < 1 or (full and method not in _COSTS_LATER))
        else:
            refused = method in _NEW_WORK and full
        if refused:
            raise overloaded()

    def enter(self, method: str) -> None:
        """Apart from `check`, so that calls with a bad key use up nobody's turn."""
        if method in _NEW_WORK and self._clock() < self._paced_until:
            self._tokens -= 1

    def served(self, method: str) -> None:
        self._tick()
        self._scored[-1] += method in _SCORED

    def _tick(self) -> float:
        """Capacity is the best rate of two seconds in a row, so that a stall does not erase it."""
        now = self._clock()
        if passed := int(now) - self._second:
            self._second += passed
            self._scored.extend([0] * min(passed, _MEMORY_SECONDS))
            self._capacity = max(map(sum, pairwise(self._scored))) / 2
        return now

    def _note_full(self, now: float) -> None:
        if not (self._scored[-1] or self._scored[-2]):
            # An outage, not an overload. Pacing would only slow the recovery.
            self._full_since, self._paced_until = now, -math.inf
        elif now - self._full_at > 1:
            self._full_since = now
        self._full_at = now
        if now < self._paced_until or now - self._full_since >= _LASTING_SECONDS:
            self._paced_until = now + _MEMORY_SECONDS

    def _refill(self, now: float) -> float:
        pace = max(self._capacity, 1) * (_BACK_OFF + ((now - self._full_at) / _DOUBLING_SECONDS) ** 3)
        self._tokens = min(self._tokens + (now - self._filled_at) * pace, max(pace / 2, 2))
        self._filled_at = now
        return self._tokens


DOOR: ContextVar[Door | None] = ContextVar("door", default=None)
"""The door that this call came through, unless the call already counts as waiting."""


@contextmanager
def waiting() -> Iterator[None]:
    """Counts the present call as load while the block runs."""
    door = DOOR.get()
    if door is None:
        yield
        return
    door.waiting += 1
    token = DOOR.set(None)
    try:
        yield
    finally:
        door.waiting -= 1
        DOOR.reset(token)
