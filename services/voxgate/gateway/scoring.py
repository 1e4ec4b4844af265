"""One round of a reply, through all five workers.

feature ──┬─▶ keyword ─────────────┐
          └─▶ speaker ─▶ gender ───┴─▶ fusion
"""

import time
from collections.abc import AsyncIterator

from voxgate.gateway.decision import Findings
from voxgate.gateway.intake import Piece
from voxgate.gateway.workers.fleet import Workers
from voxgate.internal.v1.fusion_pb2 import WeighRequest, WeighResponse
from voxgate.internal.v1.keyword_pb2 import ASK_IF_COMPLETE, ASK_LOCATION, Expected, SpotRequest
from voxgate.internal.v1.speaker_pb2 import Claim, ScoreRequest
from voxgate.runtime.evidence import Evidence
from voxgate.runtime.wire import read_quality


async def score_round(
    workers: Workers,
    pieces: AsyncIterator[Piece],
    claim: Claim,
    expected: Expected | None,
    false_accept_rate: float,
) -> Findings:
    """With nothing `expected` it checks the voice alone. No check is skipped for what another found."""
    with workers.spot() as keyword, workers.score() as speaker:
        spot, score = SpotRequest(expected=expected), ScoreRequest(claim=claim)
        async for piece in pieces:
            stopwatch, quality, done = _Stopwatch(), piece.heard.quality, piece.last
            if done and quality.problem:
                break
            if expected is not None:
                spot.speech.CopyFrom(piece.heard.speech)
                if piece.last or (piece.may_be_last and expected.code):
                    spot.ask = ASK_LOCATION if piece.last else ASK_IF_COMPLETE
                await keyword.send(spot, last=piece.last)
                if spot.ask and (location := (await keyword.receive()).location).HasField("code"):
                    done = True
                    if expected.code:
                        score.code.CopyFrom(location.code)
            # Whisper's features are a third of the bytes.
            piece.heard.speech.ClearField("mel")
            score.speech.CopyFrom(piece.heard.speech)
            score.quality.CopyFrom(quality)
            await speaker.send(score, last=done)
            if done:
                break
            spot, score = SpotRequest(), ScoreRequest()
        if quality.problem:
            return Findings(read_quality(quality))
        keyword.close()
        voice = await speaker.receive()
        stopwatch.note("speaker")
        gender = await workers.classify(voice.ivector)
        stopwatch.note("gender")
        texts = None if expected is None else (await keyword.receive()).scores
        stopwatch.note("keyword")
    weighed = await workers.weigh(
        WeighRequest(
            quality=quality,
            voice=voice.whole,
            code_voice=voice.code if voice.HasField("code") else None,
            texts=texts,
            enrolled_gender=claim.gender,
            heard_gender=gender,
            false_accept_rate=false_accept_rate,
        )
    )
    stopwatch.note("fusion")
    return Findings(
        read_quality(quality),
        **_evidence(weighed),
        male_log_odds=gender.male_log_odds,
        milliseconds=stopwatch.laps,
    )


def _evidence(weighed: WeighResponse) -> dict[str, Evidence]:
    """Only the factors that fusion set: an unset one would read as zero against zero, and pass."""
    return {
        field.name: Evidence(case.log_likelihood_ratio, case.threshold)
        for field, case in weighed.ListFields()
    }


class _Stopwatch:
    def __init__(self) -> None:
        self._started = time.monotonic()
        self.laps: dict[str, float] = {}

    def note(self, name: str) -> None:
        self.laps[name] = round((time.monotonic() - self._started) * 1000, 1)
