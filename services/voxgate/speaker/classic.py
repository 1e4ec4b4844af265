"""The papers' speaker systems behind one interface: cohort GMM, GMM-UBM and i-vector/PLDA.

A voiceprint holds a model for each band that its enrolment could fill. A reply is compared in the
wide band when both sides have it, and in the telephone band otherwise.
"""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import safetensors.numpy

from voxgate.models.arrays import Arrays, group, nest
from voxgate.models.bands import BANDS, Band, write_ivector
from voxgate.models.bundle import Bundle
from voxgate.models.gmm import Gmm
from voxgate.runtime.speech import Floats, Quality, Span, Speech
from voxgate.speaker import cepstra, cohort, gmm_ubm, ivector_scorer
from voxgate.speaker.alignment import Aligned, Background
from voxgate.speaker.cohort_scorer import CohortClaim, CohortScorer
from voxgate.speaker.ivector_scorer import MEASURES, IvectorSpace, Normalised
from voxgate.speaker.settings import SpeakerSettings


@dataclass(frozen=True, eq=False)
class Claim:
    """One user's voiceprints, ready to score against. A scorer that is switched off has none."""

    narrowband: bool
    """The enrolment came by telephone."""
    cohort: CohortClaim | None
    adapted: dict[Band, Arrays]
    plda: dict[Band, Normalised]
    gendered_plda: dict[Band, Normalised]
    """From the extractor of the gender that was heard at enrolment."""


class Probe:
    """One reply. It remembers the work done on it, so it belongs to one thread at a time."""

    def __init__(self, speech: Speech, narrowband: bool, backgrounds: Mapping[Band, Background]) -> None:
        self.speech, self._backgrounds = speech, backgrounds
        self.band: Band = "narrow" if narrowband else "wide"
        self._aligned: dict[Band, Aligned] = {}
        self.comparison: _Comparison | None = None

    def aligned(self, band: Band) -> Aligned:
        if band not in self._aligned:
            self._aligned[band] = Aligned(self.speech, self._backgrounds[band])
        return self._aligned[band]

    def ivector(self) -> bytes:
        """The gender-independent i-vector of the whole reply, for the gender service."""
        return write_ivector(self.band, self.aligned(self.band).whole().ivector())


@dataclass(frozen=True)
class _Comparison:
    """A reply against one claim, frame by frame, so that a span of it costs only a sum."""

    claim: Claim
    cohort: Floats | None
    ubm: tuple[Floats, Floats] | None
    """Each frame's log-likelihood ratio, and the voiceprint's residual."""


class ClassicSystems:
    def __init__(self, bundle: Bundle, settings: SpeakerSettings) -> None:
        self._settings, self._backgrounds = settings, load_backgrounds(bundle)
        self._cohort = CohortScorer(bundle, settings)
        subspace = bundle.digest(gmm_ubm.PART, ivector_scorer.PART)
        inputs = {
            "gmm-cohort": (settings.cohort_components, settings.cohort_iterations),
            "gmm-ubm": (subspace, settings.map_relevance),
            "ivector": (subspace,),
        }
        self.voiceprint_models: Mapping[str, str] = {
            scorer: hashlib.sha256(repr((scorer, cepstra.VERSION, *values)).encode()).hexdigest()[:16]
            for scorer, values in inputs.items()
            if scorer in settings.classic_scorers
        }

    def build(self, speech: Speech, telephone: Speech, quality: Quality) -> tuple[dict[str, bytes], bytes]:
        """A voiceprint for each active scorer, and the enrolment's i-vector. There must be speech."""
        copies: dict[Band, Speech] = {"wide": speech, "narrow": telephone}
        if quality.narrowband:
            copies = {"narrow": speech}
        aligned = {band: Aligned(copy, self._backgrounds[band]) for band, copy in copies.items()}
        voiceprints = {
            scorer: safetensors.numpy.save(nest({b: self._enrol(scorer, a) for b, a in aligned.items()}))
            for scorer in self.voiceprint_models
        }
        # The gender classifiers know i-vectors of a reply's length.
        band, recorded = next(iter(aligned.items()))
        return voiceprints, write_ivector(band, recorded.piece_ivectors("everyone").mean(axis=0))

    def prepare(self, speech: Speech, quality: Quality) -> Probe:
        return Probe(speech, quality.narrowband, self._backgrounds)

    def load_claim(self, voiceprints: Mapping[str, bytes], male_log_odds: float) -> Claim:
        """Needs a voiceprint for each active scorer. May wait briefly for Redis."""
        stored = {scorer: _by_band(voiceprints[scorer]) for scorer in self.voiceprint_models}
        members = None
        if "gmm-cohort" in stored:
            members = self._cohort.load(stored["gmm-cohort"], voiceprints["gmm-cohort"], male_log_odds)
        plda, gendered_plda = (
            {
                band: Normalised(**group(arrays, population))
                for band, arrays in stored.get("ivector", {}).items()
            }
            for population in ("everyone", "male" if male_log_odds > 0 else "female")
        )
        narrowband = any("wide" not in bands for bands in stored.values())
        return Claim(narrowband, members, stored.get("gmm-ubm", {}), plda, gendered_plda)

    def forget(self, voiceprints: Mapping[str, bytes], male_log_odds: float) -> None:
        if "gmm-cohort" in voiceprints:
            self._cohort.forget(voiceprints["gmm-cohort"], male_log_odds)

    def score(self, probe: Probe, claim: Claim, span: Span | None = None) -> dict[str, float]:
        """The measures of the whole reply or a span of it. They are NaN where there is no speech."""
        band: Band = "narrow" if claim.narrowband else probe.band
        aligned, span = probe.aligned(band), span or Span(0, len(probe.speech))
        voiced = slice(*np.searchsorted(np.flatnonzero(probe.speech.voiced), span))
        if voiced.start >= voiced.stop:
            return dict.fromkeys(self.measures, math.nan)
        if not probe.comparison or probe.comparison.claim is not claim:
            probe.comparison = self._compare(aligned, claim)
        stretch, measures = aligned.within(span), {}
        if probe.comparison.cohort is not None:
            means = probe.comparison.cohort[:, voiced].mean(axis=1)
            measures["gmm-cohort"] = float(cohort.normalised(means[0], means[1:]))
        if probe.comparison.ubm:
            ratios, residual = probe.comparison.ubm
            measures["gmm-ubm"] = float(ratios[stretch.rows].mean())
            measures["gmm-ubm.residual"] = float(np.vdot(residual, stretch.residual()))
        if claim.plda:
            for population, name in MEASURES.items():
                models = claim.plda if population == "everyone" else claim.gendered_plda
                measures[name] = ivector_scorer.score(models[band], stretch.plda_probe(population))
        return measures

    @property
    def measures(self) -> list[str]:
        """The names that `score` returns."""
        names = {"gmm-ubm": ["gmm-ubm", "gmm-ubm.residual"], "ivector": list(MEASURES.values())}
        return [name for scorer in self.voiceprint_models for name in names.get(scorer, [scorer])]

    def _enrol(self, scorer: str, aligned: Aligned) -> Arrays:
        if scorer == "gmm-cohort":
            return self._cohort.enrol(aligned.cohort_frames)
        if scorer == "gmm-ubm":
            whole, relevance = aligned.whole(), self._settings.map_relevance
            return gmm_ubm.enrol(whole.statistics, whole.residual(relevance), relevance)
        spaces = aligned.background.spaces
        return nest({name: vars(each.enrol(aligned.piece_ivectors(name))) for name, each in spaces.items()})

    def _compare(self, aligned: Aligned, claim: Claim) -> _Comparison:
        band, members, ubm = aligned.background.band, None, None
        if claim.cohort:
            members = self._cohort.log_likelihoods(aligned.cohort_frames, band, claim.cohort)
        if claim.adapted:
            adapted = gmm_ubm.load(aligned.background.ubm, claim.adapted[band])
            ubm = adapted.gmm.log_likelihoods(aligned.frames) - aligned.log_likelihoods, adapted.residual
        return _Comparison(claim, members, ubm)


def load_backgrounds(bundle: Bundle) -> dict[Band, Background]:
    ubms, spaces = bundle.arrays(gmm_ubm.PART), bundle.arrays(ivector_scorer.PART)
    return {
        band: Background(
            band,
            Gmm.of(**group(ubms, band)),
            bool(ubms["paper_framing"]),
            {name: IvectorSpace(group(spaces, f"{band}/{name}")) for name in MEASURES},
        )
        for band in BANDS
    }


def _by_band(voiceprint: bytes) -> dict[Band, Arrays]:
    arrays = safetensors.numpy.load(voiceprint)
    return {band: part for band in BANDS if (part := group(arrays, band))}
