"""The five workers together, and one call's view of them."""

import asyncio
from dataclasses import dataclass

from voxgate.gateway.settings import WORKERS, GatewaySettings
from voxgate.gateway.workers.calls import Outbox, Response, Route, Stream
from voxgate.gateway.workers.replicas import Replicas
from voxgate.internal.v1 import feature_pb2, fusion_pb2, gender_pb2, keyword_pb2, speaker_pb2

_REFRESH_SECONDS = 5


class Fleet:
    def __init__(self, settings: GatewaySettings) -> None:
        self.replicas = {
            name: Replicas(name, getattr(settings, f"{name}_address"), settings) for name in WORKERS
        }

    def versions(self) -> dict[str, list[str]]:
        """Every model version that some worker holds, with its engines."""
        described = (item for replicas in self.replicas.values() for item in replicas.described().items())
        return {version: list(description.engines) for version, description in described}

    def serves(self, version: str) -> bool:
        return all(replicas.count(version) for replicas in self.replicas.values())

    async def refresh(self) -> None:
        await asyncio.gather(*(replicas.refresh() for replicas in self.replicas.values()))

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(_REFRESH_SECONDS)
            await self.refresh()

    async def close(self) -> None:
        for replicas in self.replicas.values():
            await replicas.close()


@dataclass(frozen=True)
class Workers:
    """The fleet, pinned to one model version and to a deadline on the monotonic clock."""

    fleet: Fleet
    version: str
    deadline: float

    def extract(
        self, audio: Outbox[feature_pb2.ExtractRequest]
    ) -> Stream[feature_pb2.ExtractRequest, feature_pb2.ExtractResponse]:
        return Stream(self._route("feature", "Extract", feature_pb2.ExtractResponse), audio)

    def spot(self) -> Stream[keyword_pb2.SpotRequest, keyword_pb2.SpotResponse]:
        return Stream(self._route("keyword", "Spot", keyword_pb2.SpotResponse))

    def score(self) -> Stream[speaker_pb2.ScoreRequest, speaker_pb2.ScoreResponse]:
        return Stream(self._route("speaker", "Score", speaker_pb2.ScoreResponse))

    def build(self) -> Stream[speaker_pb2.BuildRequest, speaker_pb2.BuildResponse]:
        return Stream(self._route("speaker", "Build", speaker_pb2.BuildResponse))

    async def classify(self, ivector: bytes) -> gender_pb2.Gender:
        route = self._route("gender", "Classify", gender_pb2.ClassifyResponse)
        return (await route.call(gender_pb2.ClassifyRequest(ivector=ivector))).gender

    async def weigh(self, request: fusion_pb2.WeighRequest) -> fusion_pb2.WeighResponse:
        return await self._route("fusion", "Weigh", fusion_pb2.WeighResponse).call(request)

    async def vet_answers(self, language: str, answers: tuple[str, ...]) -> None:
        route = self._route("keyword", "VetAnswers", keyword_pb2.VetAnswersResponse)
        await route.call(keyword_pb2.VetAnswersRequest(language=language, answers=answers))

    async def forget(self, claim: speaker_pb2.Claim) -> None:
        await self._route("speaker", "Forget", speaker_pb2.ForgetResponse).call(
            speaker_pb2.ForgetRequest(claim=claim)
        )

    async def voiceprint_models(self) -> dict[str, str]:
        """The model hash that each scorer of this version needs."""
        models: dict[str, str] = {}
        for name in ("speaker", "gender"):
            replica = await self.fleet.replicas[name].pick(self.version, self.deadline)
            models.update(replica.description.voiceprint_models)
        return models

    def _route(self, worker: str, method: str, response_type: type[Response]) -> Route[Response]:
        return Route(self.fleet.replicas[worker], method, response_type, self.version, self.deadline)
