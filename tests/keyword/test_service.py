import asyncio

import grpc
import pytest

from voxgate.feature.front_end import FrontEnd
from voxgate.feature.listener import hear
from voxgate.fusion.text import TextFusion
from voxgate.internal.v1 import keyword_pb2_grpc
from voxgate.internal.v1.keyword_pb2 import (
    ASK_IF_COMPLETE,
    ASK_LOCATION,
    Expected,
    SpotRequest,
    VetAnswersRequest,
)
from voxgate.keyword.service import KeywordService
from voxgate.lab.digit_logins import ANSWER, CODE, DigitSpeakers, mu_law
from voxgate.runtime.errors import InvalidArgument
from voxgate.runtime.settings import Settings
from voxgate.runtime.speech import Span, Speech
from voxgate.runtime.wire import write_speech

NUMBER = "0912345678"
EXPECTED = Expected(language="en", answers=["0912-345-678", "0912-345-670"], code="471903")


@pytest.fixture(scope="module")
def service(available):
    return KeywordService(available, Settings())


@pytest.fixture(scope="module")
def turns(dev):
    """A phone number, five digits of the code, and the sixth, each ending in a pause."""
    speakers = DigitSpeakers(dev / "digits")
    parts = [(NUMBER, ANSWER), ("47190", CODE), ("3", CODE)]
    return [hear(*mu_law(speakers.say("lucas", *part)), FrontEnd()) for part in parts]


def spot(service, requests):
    async def call():
        server = grpc.aio.server()
        keyword_pb2_grpc.add_KeywordServiceServicer_to_server(service, server)
        port = server.add_insecure_port("127.0.0.1:0")
        await server.start()
        try:
            async with grpc.aio.insecure_channel(f"127.0.0.1:{port}") as channel:
                return [
                    each async for each in keyword_pb2_grpc.KeywordServiceStub(channel).Spot(iter(requests))
                ]
        finally:
            await server.stop(None)

    return asyncio.run(call())


def stream(pieces, expected=EXPECTED, last=ASK_LOCATION):
    requests = [SpotRequest(speech=write_speech(piece), ask=ASK_IF_COMPLETE) for piece in pieces]
    requests[-1].ask = last
    return [SpotRequest(expected=expected), *requests]


def test_a_phone_number_then_the_code(service, turns, available):
    *locations, last = spot(service, stream([turn.speech for turn in turns], last=ASK_IF_COMPLETE))
    assert [each.location.HasField("code") for each in locations] == [False, False, True]
    assert abs(locations[-1].location.code.start - len(turns[0].speech)) < 40
    fusion, quality = TextFusion(available.bundle), turns[0].quality
    assert [fusion.knowledge([each.measures], quality).passes for each in last.scores.answers] == [
        True,
        False,
    ]
    assert fusion.code(last.scores.code.measures, quality).passes


def test_chunking_changes_nothing(service, turns):
    whole = Speech.join([turn.speech for turn in turns])
    pieces = [whole.within(Span(*edges)) for edges in [(0, 7), (7, 301), (301, len(whole)), (0, 0)]]
    assert spot(service, stream(pieces))[-2:] == spot(service, stream([whole]))


def test_the_location_does_not_depend_on_the_answers(service, turns):
    pieces = [turn.speech for turn in turns]
    other = Expected(language="en", answers=["Taipei"], code=EXPECTED.code)
    assert spot(service, stream(pieces, other))[:-1] == spot(service, stream(pieces))[:-1]


def test_an_answer_alone_has_no_code(service, turns):
    location, last = spot(service, stream([turns[0].speech], Expected(language="en", answers=[NUMBER])))
    assert location.location.code.start == location.location.code.end == len(turns[0].speech)
    assert len(last.scores.answers) == 1 and not last.scores.HasField("code")


def test_malformed_streams_are_refused(service, turns):
    async def drain(requests):
        async def source():
            for request in requests:
                yield request

        return [each async for each in service.Spot(source(), None)]

    speech = turns[2].speech
    for requests in (
        [],
        stream([speech])[1:],
        [*stream([speech]), SpotRequest(speech=write_speech(speech))],
        stream([speech], Expected(language="en", code="47190x")),
        stream([turn.speech for turn in turns[:2]], last=ASK_IF_COMPLETE),
    ):
        with pytest.raises(InvalidArgument):
            asyncio.run(drain(requests))


def test_vetting(service):
    asyncio.run(service.VetAnswers(VetAnswersRequest(language="en", answers=["Taipei"]), None))
    with pytest.raises(InvalidArgument, match="too short"):
        asyncio.run(service.VetAnswers(VetAnswersRequest(language="en", answers=["Bo"]), None))
