"""The gender worker."""

from collections.abc import Mapping

import grpc

from voxgate.gender.classifier import GenderClassifier
from voxgate.gender.settings import GenderSettings
from voxgate.internal.v1 import gender_pb2, gender_pb2_grpc
from voxgate.models.engines import Models


class GenderService(gender_pb2_grpc.GenderServiceServicer):
    def __init__(self, models: Models, settings: GenderSettings) -> None:
        self._classifier = GenderClassifier(models.bundle, settings.gender_classifier)
        self.voiceprint_models: Mapping[str, str] = {"gender": self._classifier.model}

    async def Classify(
        self,
        request: gender_pb2.ClassifyRequest,
        context: grpc.aio.ServicerContext[gender_pb2.ClassifyRequest, gender_pb2.ClassifyResponse],
    ) -> gender_pb2.ClassifyResponse:
        # Less work than a hop to the compute threads would be.
        log_odds = self._classifier.male_log_odds(request.ivector)
        return gender_pb2.ClassifyResponse(gender=gender_pb2.Gender(male_log_odds=log_odds))
