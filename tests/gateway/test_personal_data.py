"""Opt-out, export, expiry, deletion, the audit trail, and that nothing lies in the clear."""

from datetime import timedelta

import redis
from sqlalchemy import select, update

from tests.gateway.site import QUESTIONS, USER, WRONG_ANSWER, refused
from tests.recordings import RATE, pcm, wav
from tests.servers import wait_until
from voxgate.client import pcm16
from voxgate.gateway.store import schema
from voxgate.v1 import admin_pb2, users_pb2

OWNED = (schema.voiceprints, schema.recordings, schema.challenges, schema.attempts)


def test_opting_out_erases_and_refuses_enrolment(enrolled):
    assert enrolled.log_in()
    user = enrolled.client.opt_out(USER)
    assert (user.state, list(user.questions)) == (users_pb2.USER_STATE_OPTED_OUT, [])
    assert not any(enrolled.rows(table) for table in OWNED)
    enrolled.client.opt_out("never enrolled")
    for attempt in (enrolled.log_in, enrolled.enroll, lambda: enrolled.enroll("never enrolled")):
        with refused("USER_OPTED_OUT", "FAILED_PRECONDITION"):
            attempt()
    assert enrolled.enroll(replace=True).state == users_pb2.USER_STATE_ENROLLED


def test_an_export_is_whole_and_audited(enrolled, owner):
    exported = enrolled.client.export(USER)
    assert [audio.content for audio in exported.recordings] == owner.enrollment()
    assert {q.text: q.answers[0] for q in exported.user.questions} == QUESTIONS
    assert {"gmm-ubm", "ivector", "gender"} <= {voiceprint.scorer for voiceprint in exported.voiceprints}
    assert [event.action for event in exported.events] == ["user.exported", "user.enrolled"]


def test_idle_users_are_listed_in_advance_and_then_expire(enrolled):
    def expiring(days):
        return [
            user.id for user in enrolled.client.users(expiring_before=schema.now() + timedelta(days)).users
        ]

    enrolled.enroll("bob")
    assert (expiring(1094), expiring(1096)) == ([], [USER, "bob"])
    for name in (USER, "bob"):
        enrolled.turn_back(schema.users.c.active_at, name, days=1090)
    assert enrolled.log_in()
    assert expiring(30) == ["bob"]
    enrolled.set_policy(idle_expiry_days=1000)
    wait_until(lambda: not enrolled.rows(schema.users, "bob"))
    assert (enrolled.events()[0].action, enrolled.events()[0].user_id) == ("user.expired", "bob")
    assert enrolled.log_in()


def test_deletion_leaves_nothing_in_sql_or_redis(tenant, redis_url):
    cache = redis.from_url(redis_url)
    cache.flushall()
    tenant.enroll(request_id="first")
    assert tenant.log_in()
    assert cache.keys()
    (row,) = tenant.rows(schema.users)
    tenant.client.delete(USER)
    assert not any(tenant.rows(table) for table in (schema.users, *OWNED))
    assert not tenant.site.sql(select(schema.requests).where(schema.requests.c.tenant == tenant.name))
    assert not cache.keys()
    assert not any(row.wrapped_key in file.read_bytes() for file in tenant.site.data.iterdir())
    with refused("USER_NOT_FOUND"):
        tenant.client.user(USER)


def test_a_tenant_may_decline_to_keep_audio(enrolled):
    enrolled.set_policy(keep_audio=False)
    enrolled.enroll("bob")
    assert not enrolled.rows(schema.recordings) + enrolled.rows(schema.recordings, "bob")
    assert enrolled.log_in()


def test_declining_audio_also_covers_an_enrolment_under_way(tenant, owner):
    def microphone():
        tenant.set_policy(keep_audio=False)
        yield pcm(owner.reply("5307194826", "8162049375", "2948615073"))

    tenant.client.enroll_stream(USER, microphone(), format=pcm16(RATE), consent=True)
    assert not tenant.rows(schema.recordings)


def test_the_audit_trail_is_paged_and_kept_for_its_period(enrolled):
    decisions = [enrolled.log_in(WRONG_ANSWER), enrolled.log_in(transaction_id="order 17")]
    enrolled.client.unlock(USER)
    events, request = [], admin_pb2.ListAuditEventsRequest(page_size=2)
    for _ in range(3):
        page = enrolled.client.call(request, admin_pb2.ListAuditEventsResponse)
        events, request.page_token = [*events, *page.events], page.next_page_token
    assert not request.page_token
    assert [e.action for e in events] == [
        "user.unlocked",
        *["login.decided"] * 2,
        "user.enrolled",
        "tenant.created",
    ]
    told = [(event.details["decision"], event.details["outcome"]) for event in events[2:0:-1]]
    assert told == [(decision.id, decision.outcome) for decision in decisions]
    with refused("INVALID_REQUEST"):
        enrolled.events(page_token="nonsense")

    table = schema.audit_events
    for event, days in [(events[-1], 366), (events[-2], 364)]:
        enrolled.site.sql(
            update(table).where(table.c.id == event.id).values(time=schema.now() - timedelta(days))
        )
    wait_until(lambda: list(enrolled.events())[-1].action == "user.enrolled")


def test_login_audio_is_not_stored(enrolled):
    before = enrolled.rows(schema.recordings), enrolled.rows(schema.voiceprints)
    assert enrolled.log_in()
    assert enrolled.client.verify(USER, wav(enrolled.speaker.say("5307194826")))
    assert (enrolled.rows(schema.recordings), enrolled.rows(schema.voiceprints)) == before
    assert max(len(repr(row)) for table in OWNED[2:] for row in enrolled.rows(table)) < 1000
