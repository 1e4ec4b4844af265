"""Voiceprints, one for each scorer and model hash, and the enrolment audio that they are rebuilt from."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, func, insert, select, tuple_

from voxgate.gateway.store.database import insert_new
from voxgate.gateway.store.schema import recordings, users, voiceprints
from voxgate.gateway.store.users import User
from voxgate.internal.v1.speech_pb2 import Voiceprint
from voxgate.v1.audio_pb2 import Audio

ScorerModels = Mapping[str, str]
"""Each scorer's model hash."""

_OF_OWNER = select(voiceprints).where(voiceprints.c.owner == bindparam("owner"))


def voiceprints_of(tx: Connection, user: User) -> list[Voiceprint]:
    # Fetched first: an error that left a cursor half read would pin SQLite to an old snapshot.
    rows = tx.execute(_OF_OWNER, {"owner": user.id}).all()
    return [
        Voiceprint(scorer=scorer, model=model, data=user.key.open(sealed, "voiceprint", scorer, model))
        for _, scorer, model, sealed in rows
    ]


def add_voiceprints(tx: Connection, user: User, prints: Iterable[Voiceprint]) -> None:
    for new in prints:
        sealed = user.key.seal(new.data, "voiceprint", new.scorer, new.model)
        insert_new(tx, voiceprints, owner=user.id, scorer=new.scorer, model=new.model, sealed_data=sealed)


def recordings_of(tx: Connection, user: User) -> list[Audio]:
    rows = tx.execute(select(recordings).where(recordings.c.owner == user.id).order_by(recordings.c.position))
    return [
        Audio.FromString(user.key.open(row.sealed_audio, "audio", str(row.position))) for row in rows.all()
    ]


def replace(tx: Connection, user: User, prints: Iterable[Voiceprint], audio: Sequence[Audio]) -> None:
    """The voiceprints of every model version go, since they are of the old enrolment."""
    for table in (voiceprints, recordings):
        tx.execute(delete(table).where(table.c.owner == user.id))
    add_voiceprints(tx, user, prints)
    for position, recording in enumerate(audio):
        sealed = user.key.seal(recording.SerializeToString(), "audio", str(position))
        tx.execute(insert(recordings), {"owner": user.id, "position": position, "sealed_audio": sealed})


def users_lacking(
    tx: Connection, models: ScorerModels, after: str, limit: int
) -> Sequence[tuple[str, str, str]]:
    """The row id, tenant and name of users who lack one of these voiceprints."""
    query = select(*users.c["id", "tenant", "name"]).where(_lacks(models), users.c.id > after)
    return [(row.id, row.tenant, row.name) for row in tx.execute(query.order_by(users.c.id).limit(limit))]


def count_lacking(tx: Connection, models: ScorerModels) -> tuple[int, int]:
    """How many users lack one of these voiceprints, and how many of those have no audio to build it from."""
    silent = ~exists().where(recordings.c.owner == users.c.id)
    counts = select(func.count(), func.count().filter(silent)).select_from(users).where(_lacks(models))
    lacking, stranded = tx.execute(counts).one()
    return lacking, stranded


def erase_others(tx: Connection, models: ScorerModels) -> int:
    return tx.execute(delete(voiceprints).where(~_made_by(models))).rowcount


def _made_by(models: ScorerModels) -> ColumnElement[bool]:
    return tuple_(voiceprints.c.scorer, voiceprints.c.model).in_(list(models.items()))


def _lacks(models: ScorerModels) -> ColumnElement[bool]:
    held = select(func.count()).where(voiceprints.c.owner == users.c.id, _made_by(models)).scalar_subquery()
    return users.c.enrolled_at.is_not(None) & (held < len(models))
