"""The keyword service: were the expected texts said, and when?"""

from collections.abc import AsyncIterator

import numpy as np

from voxgate.internal.v1 import keyword_pb2, keyword_pb2_grpc, speech_pb2
from voxgate.keyword.checker import Expected, TextChecker
from voxgate.keyword.following import Follower
from voxgate.models.engines import Models
from voxgate.runtime.compute import compute
from voxgate.runtime.errors import InvalidArgument
from voxgate.runtime.settings import Settings
from voxgate.runtime.speech import Speech
from voxgate.runtime.wire import read_speech


class KeywordService(keyword_pb2_grpc.KeywordServiceServicer):
    def __init__(self, models: Models, settings: Settings) -> None:
        self._checker = TextChecker(models)
        for language in self._checker.hmm.languages:
            self._checker.check(_babble(), Expected(language, ["warm" if language == "en" else "暖"], "1"))

    async def Spot(
        self, request_iterator: AsyncIterator[keyword_pb2.SpotRequest], context: object
    ) -> AsyncIterator[keyword_pb2.SpotResponse]:
        reply: Follower | None = None
        async for request in request_iterator:
            asked = request.expected
            reply = reply or Follower(
                self._checker, Expected(asked.language, list(asked.answers), asked.code)
            )
            reply.add(read_speech(request.speech))
            if request.ask:
                yield keyword_pb2.SpotResponse(location=await compute(_location, reply, request.ask))
        if reply is None or reply.located is None:
            raise InvalidArgument("INVALID_REQUEST", "The stream must end with the code located.")
        scores = await compute(reply.judge)
        answers = [keyword_pb2.TextScores(measures=measures) for measures in scores.answers]
        code = None if scores.code is None else keyword_pb2.TextScores(measures=scores.code)
        yield keyword_pb2.SpotResponse(scores=keyword_pb2.ReplyScores(answers=answers, code=code))

    async def VetAnswers(
        self, request: keyword_pb2.VetAnswersRequest, context: object
    ) -> keyword_pb2.VetAnswersResponse:
        await compute(self._checker.vet, request.language, list(request.answers))
        return keyword_pb2.VetAnswersResponse()


def _location(reply: Follower, ask: keyword_pb2.Ask.ValueType) -> keyword_pb2.Location:
    if ask == keyword_pb2.ASK_IF_COMPLETE and not reply.code_is_complete():
        return keyword_pb2.Location()
    start, end = reply.locate().code.span
    return keyword_pb2.Location(code=speech_pb2.Span(start=start, end=end))


def _babble(frames: int = 90) -> Speech:
    """Random features, which load the compiled searches before the first caller has to wait for them."""
    bands = np.random.default_rng(0).standard_normal((frames, 80), np.float32)
    return Speech(
        np.ones(frames, np.bool_), np.zeros(frames, np.uint8), bands[:, 0], bands, bands, bands, bands
    )
