"""Many users at the cost of a few enrolments: copies written straight into the database."""

from contextlib import closing, contextmanager

from sqlalchemy import select

from voxgate.gateway.settings import GatewaySettings
from voxgate.gateway.store import schema, users, voices
from voxgate.gateway.store.database import Database
from voxgate.gateway.store.deployment import FIRST_TENANT
from voxgate.gateway.store.sealing import Keyring


@contextmanager
def store(cluster, url=None):
    settings = GatewaySettings(
        data_dir=cluster.folder / "data", database_url=url or cluster.settings["database_url"]
    )
    with closing(Database(settings)) as database, database.transaction() as tx:
        yield tx, Keyring(settings)


def add_copies(cluster, population, count, url=None):
    """Each new member gets the voiceprints of the first member with that voice, under a key of their own."""
    with store(cluster) as (source, keyring):
        found = [
            users.get(source, keyring, FIRST_TENANT, m.user_id)
            for m in population.members[: len(population.voices)]
        ]
        originals = [
            (user, voices.voiceprints_of(source, user), voices.recordings_of(source, user)) for user in found
        ]
    members = [population.newcomer() for _ in range(count)]
    with store(cluster, url) as (tx, keyring):
        for member in members:
            original, voiceprints, audio = originals[population.voices.index(member.voice)]
            users.create(tx, keyring, FIRST_TENANT, member.user_id)
            user = users.get(tx, keyring, FIRST_TENANT, member.user_id)
            voices.replace(tx, user, voiceprints, audio)
            users.set_questions(tx, user, original.questions)
            same = ("consented_at", "enrolled_at", "active_at", "speech_seconds")
            users.change(tx, user, **{column: getattr(original, column) for column in same})
    return members


def marks_against(cluster, population):
    """For each user, the outcomes that count towards a lock. A try that is still held has None."""
    attempts, marks = schema.attempts, {member.user_id: [] for member in population.members}
    query = (
        select(schema.users.c.name, attempts.c.outcome)
        .join(attempts)
        .where(attempts.c.counts_until > schema.now())
    )
    with store(cluster) as (tx, _):
        for name, outcome in tx.execute(query.where(schema.users.c.name.in_(marks))):
            marks[name].append(outcome)
    return marks
