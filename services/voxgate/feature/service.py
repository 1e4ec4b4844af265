"""The feature service's gRPC face."""

from collections.abc import AsyncIterator
from dataclasses import replace

import numpy as np

from voxgate.feature.decoding import Allowance, Decoder, FileDecoder, RawDecoder
from voxgate.feature.extraction import Extraction
from voxgate.feature.front_end import FrontEnd
from voxgate.feature.listener import Heard, Listening, hear
from voxgate.feature.quality import QualityMeter
from voxgate.feature.webm import WebmDecoder
from voxgate.internal.v1 import feature_pb2, feature_pb2_grpc
from voxgate.models.engines import Models
from voxgate.runtime.compute import compute
from voxgate.runtime.errors import InvalidArgument
from voxgate.runtime.settings import Settings
from voxgate.runtime.speech import SAMPLE_RATE
from voxgate.runtime.wire import write_quality, write_speech
from voxgate.v1 import audio_pb2

_RAW_CODECS = {
    audio_pb2.ENCODING_PCM_S16LE: "pcm_s16le",
    audio_pb2.ENCODING_PCM_F32LE: "pcm_f32le",
    audio_pb2.ENCODING_MULAW: "pcm_mulaw",
    audio_pb2.ENCODING_ALAW: "pcm_alaw",
}


class FeatureService(feature_pb2_grpc.FeatureServiceServicer):
    def __init__(self, models: Models, settings: Settings) -> None:
        self._front_end = FrontEnd.needed_by(models)
        hear(np.zeros(SAMPLE_RATE, np.float32), SAMPLE_RATE, self._front_end)

    async def Extract(
        self, request_iterator: AsyncIterator[feature_pb2.ExtractRequest], context: object
    ) -> AsyncIterator[feature_pb2.ExtractResponse]:
        meter, recordings = QualityMeter(), 0
        extraction: Extraction | None = None
        try:
            async for request in request_iterator:
                if request.HasField("config"):
                    allowance = Allowance(request.config.max_seconds)
                    telephone_copy = request.config.telephone_copy
                    # Only enrolment asks for the copy, and Whisper never hears an enrolment.
                    front_end = replace(self._front_end, mel=False) if telephone_copy else self._front_end
                if request.HasField("recording"):
                    if extraction:
                        extraction.close()
                    new = request.recording
                    listening = Listening(front_end, telephone_copy, new.live, new.end_silence, new.end_after)
                    extraction = Extraction(_decoder(new.format, allowance), listening, meter, recordings)
                    recordings += 1
                if extraction:
                    for heard in await compute(extraction.feed, request.audio, request.end_of_recording):
                        yield _response(heard)
        finally:
            if extraction:
                extraction.close()


def _decoder(form: audio_pb2.AudioFormat, allowance: Allowance) -> Decoder:
    if form.encoding == audio_pb2.ENCODING_UNSPECIFIED:
        return FileDecoder(form.channel, allowance)
    if form.encoding == audio_pb2.ENCODING_WEBM_OPUS:
        return WebmDecoder(form.channel, allowance)
    if form.encoding not in _RAW_CODECS or not form.sample_rate:
        raise InvalidArgument(
            "INVALID_REQUEST", "Audio with no header needs a known encoding and a sample_rate."
        )
    return RawDecoder(
        _RAW_CODECS[form.encoding], form.sample_rate, form.channels or 1, form.channel, allowance
    )


def _response(heard: Heard) -> feature_pb2.ExtractResponse:
    return feature_pb2.ExtractResponse(
        speech=write_speech(heard.speech),
        telephone=None if heard.telephone is None else write_speech(heard.telephone),
        quality=write_quality(heard.quality),
        boundary=feature_pb2.Boundary.ValueType(heard.boundary),
    )
