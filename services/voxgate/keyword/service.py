"""The keyword service: were the expected texts said, and when?"""

from collections.abc import AsyncIterator

import numpy as np

from voxgate.internal.v1 import keyword_pb2, keyword_pb2_grpc, speech_pb2
from voxgate.keyword.checker import Expected, Located, TextChecker
from voxgate.keyword.settings import KeywordSettings
from voxgate.models.engines import Models
from voxgate.runtime.compute import compute
from voxgate.runtime.errors import InvalidArgument
from voxgate.runtime.speech import FRAME_RATE, Speech
from voxgate.runtime.wire import read_speech

_MAX_FRAMES = 300 * FRAME_RATE


class KeywordService(keyword_pb2_grpc.KeywordServiceServicer):
    def __init__(self, models: Models, settings: KeywordSettings) -> None:
        self._checker = TextChecker(models)
        for language in self._checker.hmm.languages:
            self._checker.check(_babble(), Expected(language, ["warm" if language == "en" else "暖"], "1"))

    async def Spot(
        self, request_iterator: AsyncIterator[keyword_pb2.SpotRequest], context: object
    ) -> AsyncIterator[keyword_pb2.SpotResponse]:
        expected: Expected | None = None
        located: Located | None = None
        pieces: list[Speech] = []
        frames = 0
        async for request in request_iterator:
            if expected is None:
                expected = Expected(
                    request.expected.language, list(request.expected.answers), request.expected.code
                )
                self._checker.admit(expected)
            pieces.append(read_speech(request.speech))
            if len(pieces[-1]):
                frames, located = frames + len(pieces[-1]), None
            if frames > _MAX_FRAMES:
                raise InvalidArgument("AUDIO_OVER_LIMIT", "The reply is too long.")
            if request.locate:
                pieces = [Speech.join(pieces)]
                # The end of a stream often brings nothing new since the last pause.
                located = located or await compute(
                    self._checker.locate, pieces[0], expected.language, expected.code
                )
                span = speech_pb2.Span(start=located.code.span.start, end=located.code.span.end)
                yield keyword_pb2.SpotResponse(
                    location=keyword_pb2.Location(code=span, complete=located.code.complete)
                )
        if expected is None or located is None:
            raise InvalidArgument("INVALID_REQUEST", "The last message must set `locate`.")
        scores = await compute(self._checker.judge, pieces[0], expected, located)
        answers = [keyword_pb2.TextScores(measures=measures) for measures in scores.answers]
        code = None if scores.code is None else keyword_pb2.TextScores(measures=scores.code)
        yield keyword_pb2.SpotResponse(scores=keyword_pb2.ReplyScores(answers=answers, code=code))

    async def VetAnswers(
        self, request: keyword_pb2.VetAnswersRequest, context: object
    ) -> keyword_pb2.VetAnswersResponse:
        await compute(self._checker.vet, request.language, list(request.answers))
        return keyword_pb2.VetAnswersResponse()


def _babble(frames: int = 90) -> Speech:
    """Random features, which load the compiled searches before the first caller has to wait for them."""
    bands = np.random.default_rng(0).standard_normal((frames, 80), np.float32)
    return Speech(
        np.ones(frames, np.bool_), np.zeros(frames, np.uint8), bands[:, 0], bands, bands, bands, bands
    )
