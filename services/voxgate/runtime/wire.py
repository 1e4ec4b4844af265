"""Speech and its quality, to and from their messages."""

import numpy as np

from voxgate.internal.v1 import speech_pb2
from voxgate.runtime.speech import Problem, Quality, Speech
from voxgate.v1.audio_pb2 import AudioProblem


def write_speech(speech: Speech) -> speech_pb2.Speech:
    return speech_pb2.Speech(**{name: array.tobytes() for name, array in vars(speech).items()})


def read_speech(message: speech_pb2.Speech) -> Speech:
    """The arrays are read-only."""
    return Speech(
        voiced=np.frombuffer(message.voiced, np.bool_),
        recording=np.frombuffer(message.recording, np.uint8),
        power=np.frombuffer(message.power, np.float32),
        fbank=np.frombuffer(message.fbank, np.float32).reshape(-1, 80),
        mfcc=np.frombuffer(message.mfcc, np.float32).reshape(-1, 45),
        mel=np.frombuffer(message.mel, np.float32).reshape(-1, 80),
        cepstra=np.frombuffer(message.cepstra, np.float32).reshape(-1, 60),
    )


def write_quality(quality: Quality) -> speech_pb2.Quality:
    return speech_pb2.Quality(
        speech_seconds=quality.speech_seconds,
        snr_db=quality.snr_db,
        clipped_share=quality.clipped_share,
        narrowband=quality.narrowband,
        problem=AudioProblem.ValueType(quality.problem or 0),
    )


def read_quality(message: speech_pb2.Quality) -> Quality:
    problem = Problem(message.problem) if message.problem else None
    return Quality(message.speech_seconds, message.snr_db, message.clipped_share, message.narrowband, problem)
