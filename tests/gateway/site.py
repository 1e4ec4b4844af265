"""A deployment and a tenant, as the gateway's tests drive them."""

import uuid
from contextlib import ExitStack, contextmanager
from datetime import timedelta

import pytest
from sqlalchemy import create_engine, select, update

from tests.processes import Service, run
from tests.recordings import wav
from voxgate.client import ApiError, Client
from voxgate.gateway.store import schema
from voxgate.gateway.store.users import row_id
from voxgate.v1 import admin_pb2, operator_pb2

USER = "alice"
QUESTIONS = {"What was your first phone number?": "5307194826", "What is your member number?": "8162049375"}
WRONG_ANSWER = "2948615073"
# The scorers miss a few honest replies in a hundred. Tests of anything else fix the code, and so the audio.
CODES = ("471903", "285610")


@contextmanager
def refused(reason, code=None):
    with pytest.raises(ApiError) as caught:
        yield caught
    assert caught.value.reason == reason
    assert code in (None, caught.value.code.name)


class Site:
    def __init__(self, folder, **settings):
        self.folder, self.settings, self._stack = folder, settings, ExitStack()
        self.data = folder / "data"
        url = settings.get("database_url") or f"sqlite:///{self.data}/voxgate.db"
        self.engine = create_engine(url.replace("postgresql:", "postgresql+psycopg2:"))
        self._stack.callback(self.engine.dispose)

    def __enter__(self):
        self.gateway = self.start(housekeeping_seconds=0.5)
        self.address = self.gateway.address
        self.key = (self.data / "api.key").read_text().strip()
        self.operator = self.client(self.key)
        return self

    def __exit__(self, *_):
        self._stack.close()

    def start(self, service="gateway", **settings):
        return self._stack.enter_context(Service(service, self.folder, **self.settings | settings))

    def client(self, key, address=None):
        return self._stack.enter_context(Client(address or self.address, key))

    def sql(self, statement):
        with self.engine.begin() as tx:
            result = tx.execute(statement)
            return result.all() if result.returns_rows else result.rowcount


class Tenant:
    def __init__(self, site, speaker):
        self.site, self.speaker, self.name = site, speaker, uuid.uuid4().hex
        request = operator_pb2.CreateTenantRequest(tenant=admin_pb2.Tenant(name=self.name))
        self.key = site.operator.call(request, operator_pb2.CreateTenantResponse).key
        self.client = site.client(self.key.secret)

    def enroll(self, user=USER, **options):
        return self.client.enroll(
            user, *self.speaker.enrollment(), **{"consent": True, "questions": QUESTIONS} | options
        )

    def challenge(self, user=USER, **options):
        challenge = self.client.challenge(user, **options)
        for asked, code in zip(challenge.rounds, CODES, strict=False):
            asked.digits = asked.digits and code
        digits = "".join(asked.digits for asked in challenge.rounds)
        self.site.sql(
            update(schema.challenges).where(schema.challenges.c.id == challenge.id).values(digits=digits)
        )
        return challenge

    def replies(self, challenge, answer=None, speaker=None):
        """Samples for each round: the right reply, unless told otherwise."""
        speaker = speaker or self.speaker
        return [speaker.reply(answer or QUESTIONS.get(r.question), r.digits) for r in challenge.rounds]

    def log_in(self, answer=None, speaker=None, totp_code="", client=None, **options):
        challenge = self.challenge(**options)
        turns = map(wav, self.replies(challenge, answer, speaker))
        return (client or self.client).authenticate(challenge.id, *turns, totp_code=totp_code)

    def set_policy(self, **policy):
        return self.client.call(
            admin_pb2.UpdateTenantRequest(policy=admin_pb2.Policy(**policy)), admin_pb2.Tenant
        )

    def new_key(self, *scopes, **fields):
        scopes = [f"SCOPE_{scope.upper()}" for scope in scopes]
        return self.client.call(
            admin_pb2.CreateKeyRequest(name="test", scopes=scopes, **fields), admin_pb2.ApiKey
        )

    def client_with(self, *scopes, **fields):
        return self.site.client(self.new_key(*scopes, **fields).secret)

    def events(self, **fields):
        request = admin_pb2.ListAuditEventsRequest(**fields)
        return self.client.call(request, admin_pb2.ListAuditEventsResponse).events

    def actions(self):
        return [event.action for event in self.events()]

    def rows(self, table, user=USER):
        column = table.c.owner if "owner" in table.c else table.c.id
        return self.site.sql(select(table).where(column == row_id(self.name, user)))

    def turn_back(self, column, user=USER, **duration):
        """Makes a user's rows older, as if that much time had passed."""
        table = column.table
        for row in self.rows(table, user):
            earlier = getattr(row, column.name) - timedelta(**duration)
            self.site.sql(update(table).where(table.c.id == row.id).values({column.name: earlier}))

    def run(self, *arguments):
        return run(*arguments, address=self.site.address, api_key=self.key.secret)
