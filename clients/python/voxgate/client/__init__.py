"""The Voxgate SDK.

with Client() as voxgate:
    challenge = voxgate.challenge("alice")
    print(challenge.rounds[0].prompt)
    decision = voxgate.authenticate(challenge.id, record_reply())
    if decision.accepted: ...
"""

from voxgate.client.aio import AsyncClient
from voxgate.client.audio import WEBM, alaw, mulaw, pcm16, recording
from voxgate.client.blocking import Client
from voxgate.client.errors import ApiError
from voxgate.client.results import Decision, Level, Outcome, Problem

__all__ = [
    "WEBM",
    "ApiError",
    "AsyncClient",
    "Client",
    "Decision",
    "Level",
    "Outcome",
    "Problem",
    "alaw",
    "mulaw",
    "pcm16",
    "recording",
]
