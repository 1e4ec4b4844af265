"""Keeps cohort selections in Redis. A login never depends on it, and it learns nothing of a voice.

A cohort says whom a voice resembles. So both the name and the encryption key of an entry derive from
the voiceprint: without that, an entry cannot be read, forged or tied to a person.
"""

import hashlib
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import numpy as np
import redis
import structlog
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from redis.backoff import NoBackoff
from redis.retry import Retry

from voxgate.runtime import metrics
from voxgate.speaker.cohort import Members

Reply = TypeVar("Reply")

_TIMEOUT_SECONDS = 0.05
# After a failure Redis is left alone, so that an outage slows one login and not each.
_REST_SECONDS = 5.0
_NONCE = 12


class CohortCache:
    def __init__(self, url: str, seconds: int, pool_version: str) -> None:
        """Connects at first use."""
        self._redis = redis.Redis.from_url(
            url,
            socket_timeout=_TIMEOUT_SECONDS,
            socket_connect_timeout=_TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),
        )
        self._seconds, self._pool_version = seconds, pool_version
        self._resting_until = 0.0

    def get_or_select(self, voiceprint: bytes, select: Callable[[], Members]) -> Members:
        """`voiceprint` is everything about the user that the selection depends on."""
        name, cipher = self._entry(voiceprint)
        sealed = self._ask(lambda: self._redis.get(name))
        if isinstance(sealed, bytes):
            with suppress(InvalidTag, ValueError):
                opened = cipher.decrypt(sealed[:_NONCE], sealed[_NONCE:], None)
                metrics.COHORT_CACHE.labels("hit").inc()
                return np.frombuffer(opened, "<u4").astype(np.intp)
        metrics.COHORT_CACHE.labels("miss").inc()
        members, nonce = select(), os.urandom(_NONCE)
        entry = nonce + cipher.encrypt(nonce, members.astype("<u4").tobytes(), None)
        self._ask(lambda: self._redis.set(name, entry, ex=self._seconds))
        return members

    def forget(self, voiceprint: bytes) -> None:
        """If Redis is down the entry expires instead, and is unreadable once the voiceprint is gone."""
        self._ask(lambda: self._redis.delete(self._entry(voiceprint)[0]))

    def _entry(self, voiceprint: bytes) -> tuple[str, AESGCM]:
        digest = hashlib.sha512(self._pool_version.encode() + voiceprint).digest()
        return f"voxgate:cohort:{self._pool_version}:{digest[:16].hex()}", AESGCM(digest[32:])

    def _ask(self, command: Callable[[], Reply]) -> Reply | None:
        if time.monotonic() < self._resting_until:
            return None
        try:
            return command()
        except redis.RedisError as error:
            metrics.COHORT_CACHE.labels("error").inc()
            self._resting_until = time.monotonic() + _REST_SECONDS
            structlog.get_logger().warning("Redis failed; computing cohorts", cause=type(error).__name__)
            return None
