"""Builds a user's voiceprints, and finds the ones that a model version needs."""

from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass

from sqlalchemy import Connection

from voxgate.gateway.gateway import Gateway
from voxgate.gateway.intake import Intake, Plan
from voxgate.gateway.store import audit, users, voices
from voxgate.gateway.store.users import User
from voxgate.gateway.workers.fleet import Workers
from voxgate.internal.v1.gender_pb2 import Gender
from voxgate.internal.v1.speaker_pb2 import BuildRequest, Claim
from voxgate.internal.v1.speech_pb2 import Quality, Voiceprint
from voxgate.runtime.errors import FailedPrecondition, InvalidArgument
from voxgate.runtime.limits import MAX_RECORDINGS
from voxgate.runtime.speech import Problem, Seconds

TARGET_SPEECH_SECONDS = 20
MINIMUM_SPEECH_SECONDS = 8
ENROLLMENT = Plan(max_seconds=300, wall_seconds=600, turns=(0,) * MAX_RECORDINGS, enrolling=True)

_GENDER = "gender"
_COMPLAINTS = {
    Problem.NO_SPEECH: "The audio holds no speech.",
    Problem.TOO_SHORT: "Too short: {seconds:.1f} s of speech. Enrolment needs {least} s; aim for {target}.",
    Problem.TOO_NOISY: "The audio is too noisy. Record somewhere quieter.",
    Problem.CLIPPED: "The audio is clipped. Lower the microphone's level.",
}


@dataclass(frozen=True)
class Voice:
    voiceprints: list[Voiceprint]
    speech_seconds: Seconds


async def build(workers: Workers, intake: Intake, on_speech: Callable[[Seconds], object] = float) -> Voice:
    with workers.build() as speaker:
        async with aclosing(intake.pieces(workers)) as pieces:
            async for piece in pieces:
                heard = piece.heard
                on_speech(heard.quality.speech_seconds)
                await speaker.send(
                    BuildRequest(speech=heard.speech, telephone=heard.telephone, quality=heard.quality)
                )
        _require_usable(heard.quality)
        speaker.close()
        built = await speaker.receive()
    gender = await workers.classify(built.ivector)
    model = (await workers.voiceprint_models())[_GENDER]
    heard_gender = Voiceprint(scorer=_GENDER, model=model, data=gender.SerializeToString())
    return Voice([*built.voiceprints, heard_gender], heard.quality.speech_seconds)


async def claim_of(gateway: Gateway, workers: Workers, user: User, stored: Sequence[Voiceprint]) -> Claim:
    """A user whom an upgrade's rebuild has not reached is rebuilt now."""
    models = await workers.voiceprint_models()
    return claim_among(stored, models) or _claim(await rebuild(gateway, workers, user))


def claim_among(stored: Sequence[Voiceprint], models: voices.ScorerModels) -> Claim | None:
    current = [voiceprint for voiceprint in stored if models.get(voiceprint.scorer) == voiceprint.model]
    return _claim(current) if len(current) == len(models) else None


async def rebuild(gateway: Gateway, workers: Workers, user: User) -> list[Voiceprint]:
    """Adds this version's voiceprints beside the old ones."""
    again = f"The models have changed since {user.name!r} enrolled, and they must enrol again"
    recordings = await gateway.database.read(voices.recordings_of, user)
    if not recordings:
        raise FailedPrecondition("REENROLLMENT_REQUIRED", f"{again}: their audio was not kept.")
    try:
        voice = await build(workers, Intake.of(ENROLLMENT, recordings))
    except InvalidArgument as error:
        raise FailedPrecondition("REENROLLMENT_REQUIRED", f"{again}. {error}") from error

    def store(tx: Connection) -> None:
        current = users.find(tx, gateway.keyring, user.tenant, user.name, lock=True)
        if current and current.enrolled_at == user.enrolled_at:
            voices.add_voiceprints(tx, current, voice.voiceprints)
            audit.record(
                tx, audit.Actor(user.tenant), "voiceprints.rebuilt", user.name, version=workers.version
            )

    await gateway.database.write(store)
    return voice.voiceprints


def _claim(voiceprints: Sequence[Voiceprint]) -> Claim:
    by_scorer = {voiceprint.scorer: voiceprint for voiceprint in voiceprints}
    gender = Gender.FromString(by_scorer.pop(_GENDER).data)
    return Claim(voiceprints=by_scorer.values(), gender=gender)


def _require_usable(quality: Quality) -> None:
    short = quality.speech_seconds < MINIMUM_SPEECH_SECONDS
    if quality.problem or short:
        problem = Problem(quality.problem or Problem.TOO_SHORT)
        figures = {
            "seconds": quality.speech_seconds,
            "least": MINIMUM_SPEECH_SECONDS,
            "target": TARGET_SPEECH_SECONDS,
        }
        raise InvalidArgument(
            "ENROLLMENT_AUDIO_UNUSABLE", _COMPLAINTS[problem].format(**figures), problem=problem.name
        )
