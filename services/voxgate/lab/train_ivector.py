"""Fits one band's UBM and its three i-vector spaces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from rich.progress import track

from voxgate.lab.factor_analysis import TotalVariability, fit_plda, fit_projection, speaker_means
from voxgate.lab.recipe import Recipe
from voxgate.lab.segments import Draw, draw
from voxgate.lab.training_set import Example
from voxgate.models.arrays import Arrays
from voxgate.models.bands import Band
from voxgate.models.gmm import Gmm, fit
from voxgate.runtime.speech import Doubles, Floats
from voxgate.speaker.cepstra import ubm_frames
from voxgate.speaker.ivector import Statistics, batch, statistics_of
from voxgate.speaker.ivector_scorer import Population, store_space

_UBM_STRIDE = 6
_STRANGERS = 1000
_BATCH = 256
_GENDER_ITERATIONS = 2


@dataclass(frozen=True)
class Ivectors:
    """The gender-independent i-vectors of some training segments."""

    vectors: Floats
    source: Draw


@dataclass(frozen=True)
class Trained:
    ubm: Gmm
    spaces: dict[Population, Arrays]
    ivectors: Ivectors


@dataclass(frozen=True)
class IvectorTraining:
    examples: Sequence[Example]
    band: Band
    recipe: Recipe
    rng: np.random.Generator

    def run(self) -> Trained:
        ubm = self.ubm()
        extractors = self._extractors(*self.statistics(ubm))
        source, ivectors = self.ivectors(ubm, extractors)
        voices = {name: source.voices[_rows(source, name)] for name in extractors}
        spaces = self._spaces(["everyone"], extractors, ivectors, voices)
        spaces |= self._spaces(["male", "female"], extractors, ivectors, voices)
        return Trained(ubm, spaces, Ivectors(ivectors["everyone"], source))

    def ubm(self) -> Gmm:
        source = draw(self.examples, self.recipe.segments // 2, self.rng)
        # Neighbouring frames say much the same.
        frames = np.concatenate([each[::_UBM_STRIDE].copy() for each in self._frames(source, "UBM")])
        return fit(frames, self.recipe.ubm_components, self.recipe.ubm_iterations, doubling=True)

    def statistics(self, ubm: Gmm) -> tuple[Draw, Statistics]:
        source = draw(self.examples, self.recipe.segments, self.rng)
        shape = (self.recipe.segments, *ubm.means.shape)
        statistics = Statistics(np.empty(shape[:2], np.float32), np.empty(shape, np.float32))
        for row, each in enumerate(self._statistics(ubm, source, "statistics")):
            statistics.counts[row], statistics.offsets[row] = each
        return source, statistics

    def extractor(self, statistics: Statistics, rank: int) -> TotalVariability:
        start = TotalVariability.initial(statistics, rank, self.rng)
        return self._improve(start, statistics, self.recipe.ivector_iterations, "extractor")

    def ivectors(
        self, ubm: Gmm, extractors: dict[Population, TotalVariability]
    ) -> tuple[Draw, dict[Population, Floats]]:
        """Of new segments, since an extractor's own come out longer. Each gets those of its population."""
        source = draw(self.examples, 2 * self.recipe.segments, self.rng)
        stream = self._statistics(ubm, source, "i-vectors")
        parts: dict[Population, list[Floats]] = {name: [] for name in extractors}
        for start in range(0, len(source.examples), _BATCH):
            counts, offsets = batch(list(islice(stream, _BATCH)))
            for name, extractor in extractors.items():
                rows = _rows(source, name)[start : start + _BATCH]
                if rows.any():
                    parts[name].append(extractor.extract(Statistics(counts[rows], offsets[rows])))
        next(stream, None)  # Ends its progress bar.
        return source, {name: np.concatenate(own) for name, own in parts.items()}

    def _extractors(self, source: Draw, statistics: Statistics) -> dict[Population, TotalVariability]:
        everyone = self.extractor(statistics, self.recipe.rank)
        extractors: dict[Population, TotalVariability] = {"everyone": everyone}
        for population in ("male", "female"):
            rows = source.of_gender(population[0])
            own = Statistics(statistics.counts[rows], statistics.offsets[rows])
            # Starting from everyone's keeps what half of the speakers could not teach.
            extractors[population] = self._improve(
                everyone, own, _GENDER_ITERATIONS, f"{population} extractor"
            )
        return extractors

    def _spaces(
        self,
        populations: list[Population],
        extractors: dict[Population, TotalVariability],
        ivectors: dict[Population, Floats],
        voices: dict[Population, np.ndarray],
    ) -> dict[Population, Arrays]:
        """Each with its own whitening and LDA, under one PLDA."""
        recipe = self.recipe
        projections = {
            name: fit_projection(ivectors[name], voices[name], recipe.lda_size) for name in populations
        }
        vectors = {name: projections[name](ivectors[name]) for name in populations}
        plda = fit_plda(
            np.concatenate(list(vectors.values())),
            np.concatenate([voices[name] for name in populations]),
            recipe.speaker_factors,
            recipe.channel_factors,
            recipe.plda_iterations,
        )
        return {
            name: store_space(
                extractors[name].matrix,
                projections[name],
                plda,
                self._some(speaker_means(vectors[name], voices[name])[1]),
                self._some(vectors[name]),
            )
            for name in populations
        }

    def _some(self, vectors: Doubles) -> Doubles:
        return vectors[self.rng.permutation(len(vectors))[:_STRANGERS]]

    def _improve(
        self, extractor: TotalVariability, statistics: Statistics, iterations: int, name: str
    ) -> TotalVariability:
        for _ in track(range(iterations), f"{self.band.title()} band: {name}"):
            extractor = extractor.improve(statistics)
        return extractor

    def _statistics(self, ubm: Gmm, source: Draw, name: str) -> Iterator[Statistics]:
        for frames in self._frames(source, name):
            yield statistics_of(ubm, frames)

    def _frames(self, source: Draw, name: str) -> Iterator[Floats]:
        title = f"{self.band.title()} band: {name}"
        for segment in track(source.segments(self.rng), title, total=len(source.examples)):
            yield ubm_frames(segment, self.band, self.recipe.paper_framing)[0]


def _rows(source: Draw, population: Population) -> np.ndarray:
    return np.asarray((source.genders == population[0]) | (population == "everyone"))
