"""The speaker service: builds voiceprints and scores speech against them."""

from collections.abc import AsyncIterator, Mapping

from voxgate.internal.v1 import speaker_pb2, speaker_pb2_grpc, speech_pb2
from voxgate.models.engines import Models
from voxgate.runtime.compute import compute
from voxgate.runtime.errors import FailedPrecondition, InvalidArgument
from voxgate.runtime.speech import Span, Speech
from voxgate.runtime.wire import read_quality, read_speech
from voxgate.speaker.scorers import Scorers
from voxgate.speaker.settings import SpeakerSettings


class SpeakerService(speaker_pb2_grpc.SpeakerServiceServicer):
    def __init__(self, models: Models, settings: SpeakerSettings) -> None:
        self._scorers = Scorers(models, settings)
        self.voiceprint_models: Mapping[str, str] = self._scorers.voiceprint_models

    async def Build(
        self, request_iterator: AsyncIterator[speaker_pb2.BuildRequest], context: object
    ) -> speaker_pb2.BuildResponse:
        requests = [request async for request in request_iterator]
        if not requests:
            raise InvalidArgument("INVALID_REQUEST", "An enrolment needs speech.")
        return await compute(self._build, requests)

    async def Score(
        self, request_iterator: AsyncIterator[speaker_pb2.ScoreRequest], context: object
    ) -> speaker_pb2.ScoreResponse:
        requests = [request async for request in request_iterator]
        if not (requests and requests[-1].HasField("quality")):
            raise InvalidArgument("INVALID_REQUEST", "The last message must carry the quality.")
        return await compute(self._score, requests)

    async def Forget(self, request: speaker_pb2.ForgetRequest, context: object) -> speaker_pb2.ForgetResponse:
        await compute(self._scorers.forget, self._usable(request.claim), request.claim.gender.male_log_odds)
        return speaker_pb2.ForgetResponse()

    def _build(self, requests: list[speaker_pb2.BuildRequest]) -> speaker_pb2.BuildResponse:
        speech = Speech.join([read_speech(request.speech) for request in requests])
        telephone = Speech.join([read_speech(request.telephone) for request in requests])
        enrollment = self._scorers.build(speech, telephone, read_quality(requests[-1].quality))
        enrollment.check()
        voiceprints = [
            speech_pb2.Voiceprint(scorer=scorer, model=self.voiceprint_models[scorer], data=data)
            for scorer, data in enrollment.voiceprints.items()
        ]
        return speaker_pb2.BuildResponse(voiceprints=voiceprints, ivector=enrollment.ivector)

    def _score(self, requests: list[speaker_pb2.ScoreRequest]) -> speaker_pb2.ScoreResponse:
        first, last = requests[0], requests[-1]
        voiceprints = self._usable(first.claim)
        if missing := sorted(self.voiceprint_models.keys() - voiceprints.keys()):
            message = f"The claim has no voiceprint of this worker's models for: {', '.join(missing)}."
            raise FailedPrecondition("MODEL_MISMATCH", message)
        claim = self._scorers.load_claim(voiceprints, first.claim.gender.male_log_odds)
        speech = Speech.join([read_speech(request.speech) for request in requests])
        span = Span(last.code.start, last.code.end) if last.HasField("code") else None
        reply = self._scorers.prepare(speech, read_quality(last.quality), span)
        whole, code = self._scorers.score(reply, claim)
        return speaker_pb2.ScoreResponse(
            whole=speaker_pb2.VoiceScores(measures=whole),
            code=None if code is None else speaker_pb2.VoiceScores(measures=code),
            ivector=reply.probe.ivector(),
        )

    def _usable(self, claim: speaker_pb2.Claim) -> dict[str, bytes]:
        models = self.voiceprint_models
        return {each.scorer: each.data for each in claim.voiceprints if models.get(each.scorer) == each.model}
