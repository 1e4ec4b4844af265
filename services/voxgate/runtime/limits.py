"""The limits on audio, which the gateway and the feature service both enforce."""

from voxgate.client.audio import MAX_AUDIO_BYTES as MAX_AUDIO_BYTES

MAX_MESSAGE_BYTES = MAX_AUDIO_BYTES + 2**20
MAX_RECORDINGS = 200
MIN_SPEECH_SECONDS = 0.6
MAX_CHANNELS = 2
MIN_SAMPLE_RATE, MAX_SAMPLE_RATE = 8_000, 96_000
