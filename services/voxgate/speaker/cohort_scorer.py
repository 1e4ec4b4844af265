"""The `gmm-cohort` scorer: a user's own mixture against its cohort from the bundle's background pool."""

import hashlib
from dataclasses import dataclass
from functools import partial

import numpy as np

from voxgate.models.arrays import Arrays, group
from voxgate.models.bands import BANDS, Band
from voxgate.models.bundle import Bundle
from voxgate.models.gmm import Gmm, fit
from voxgate.runtime.speech import Floats
from voxgate.speaker.cohort import Members, Pool
from voxgate.speaker.cohort_cache import CohortCache
from voxgate.speaker.settings import SpeakerSettings

PART = "gmm-pool"
# A voice that the classifier is less sure of than this is matched with both genders.
_SURE_LOG_ODDS = 2.0


@dataclass(frozen=True)
class CohortClaim:
    gmms: dict[Band, Gmm]
    members: Members


class CohortScorer:
    """The pool holds the same speakers in both bands, so one selection serves both."""

    def __init__(self, bundle: Bundle, settings: SpeakerSettings) -> None:
        arrays = bundle.arrays(PART)
        self._pools = {band: Pool(Gmm.of(**group(arrays, band))) for band in BANDS}
        # Kept apart, so that a same-gender selection measures half as many distances.
        self._genders = {male: np.flatnonzero(arrays["male"] == male) for male in (True, False)}
        self._halves = {
            (band, male): Pool(Gmm.of(**{name: array[rows] for name, array in group(arrays, band).items()}))
            for band in BANDS
            for male, rows in self._genders.items()
        }
        self._settings = settings
        url = settings.redis_url
        self._cache = url and CohortCache(
            url.get_secret_value(), settings.cohort_cache_seconds, bundle.digest(PART)
        )
        # Does the compiling and the tables now, so that the first login does not wait for them.
        for band, pool in self._pools.items():
            frames = pool.gmms.means[0]
            pool.log_likelihoods(frames, self._select(band, fit(frames, 1, 0), b"", 0))

    def enrol(self, frames: Floats) -> Arrays:
        return fit(frames, self._settings.cohort_components, self._settings.cohort_iterations).arrays

    def load(self, voiceprint: dict[Band, Arrays], data: bytes, male_log_odds: float) -> CohortClaim:
        """`data` is the stored form of the voiceprint, whose first band is the one it was recorded in."""
        gmms = {band: Gmm(**arrays) for band, arrays in voiceprint.items()}
        select = partial(self._select, *next(iter(gmms.items())), data, male_log_odds)
        if self._cache:
            return CohortClaim(gmms, self._cache.get_or_select(self._inputs(data, male_log_odds), select))
        return CohortClaim(gmms, select())

    def forget(self, data: bytes, male_log_odds: float) -> None:
        if self._cache:
            self._cache.forget(self._inputs(data, male_log_odds))

    def log_likelihoods(self, frames: Floats, band: Band, claim: CohortClaim) -> Floats:
        """(1 + cohort, time): the claimed speaker first."""
        own = claim.gmms[band].log_likelihoods(frames)
        return np.vstack([own, self._pools[band].log_likelihoods(frames, claim.members)])

    def _select(self, band: Band, gmm: Gmm, data: bytes, male_log_odds: float) -> Members:
        size, eligible = self._settings.cohort_size, self._eligible(male_log_odds)
        members = np.concatenate([self._genders[male] for male in eligible])
        if self._settings.cohort_selection == "random":
            # Seeded by the voiceprint, so that every worker draws the same cohort.
            return np.random.default_rng(list(hashlib.sha256(data).digest())).permutation(members)[:size]
        distances = np.concatenate([self._halves[band, male].distances(gmm) for male in eligible])
        return members[np.argsort(distances, kind="stable")[:size]]

    def _eligible(self, male_log_odds: float) -> list[bool]:
        if self._settings.cohort_selection == "same-gender" and abs(male_log_odds) >= _SURE_LOG_ODDS:
            return [male_log_odds > 0]
        return [True, False]

    def _inputs(self, data: bytes, male_log_odds: float) -> bytes:
        settings = self._settings
        return (
            data
            + repr((settings.cohort_selection, settings.cohort_size, self._eligible(male_log_odds))).encode()
        )
