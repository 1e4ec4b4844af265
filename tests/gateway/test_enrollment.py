import asyncio

import numpy as np
import pytest

from tests.gateway.site import CODES, QUESTIONS, USER, refused
from tests.recordings import RATE, chunks, pcm, reader, silence, wav
from voxgate.client import AsyncClient, Outcome, pcm16
from voxgate.gateway.store import schema
from voxgate.v1.users_pb2 import Consent

QUESTION = next(iter(QUESTIONS))


def stored(tenant):
    return [tenant.rows(table) for table in (schema.users, schema.voiceprints, schema.recordings)]


def test_a_stream_reports_progress_and_the_asyncio_client_logs_in(tenant, owner):
    speech, heard = owner.reply(*(str(7**power) for power in range(5, 16))), []

    async def microphone(samples):
        for chunk in chunks(pcm(samples), 3201):
            await asyncio.sleep(0)
            yield chunk

    async def enrol_and_log_in():
        async with AsyncClient(tenant.site.address, tenant.key.secret) as client:
            options = {"consent": True, "questions": QUESTIONS, "on_progress": heard.append}
            user = await client.enroll_stream(USER, microphone(speech), format=pcm16(RATE), **options)
            with refused("REPLACE_REQUIRED"):
                await client.enroll_stream(USER, microphone(speech), format=pcm16(RATE), consent=True)
            challenge = tenant.challenge()
            reply = microphone(*tenant.replies(challenge))
            return user, await client.authenticate_stream(challenge.id, reply, format=pcm16(RATE))

    user, decision = asyncio.run(enrol_and_log_in())
    assert decision.accepted
    assert (heard[0].speech_seconds, heard[0].target_seconds, heard[0].minimum_seconds) == (0, 20, 8)
    assert len(heard) > 5
    assert heard[-1].speech_seconds == user.speech_seconds >= 20
    assert [(q.text, list(q.answers)) for q in user.questions] == [(text, []) for text in QUESTIONS]


def test_eight_seconds_are_the_least(tenant, dev):
    longer, shorter = (next(u for u in reader(dev, "ls8555", role)).path for role in ("enroll", "probe"))
    with refused("ENROLLMENT_AUDIO_UNUSABLE", "INVALID_ARGUMENT") as error:
        tenant.client.enroll(USER, shorter, consent=True)
    assert error.value.metadata == {"problem": "TOO_SHORT"}
    assert 8 <= tenant.client.enroll(USER, longer, shorter, consent=True).speech_seconds < 13


def test_a_failed_enrolment_changes_nothing(enrolled, owner, stranger):
    before, good = stored(enrolled), owner.enrollment()
    cases = [
        ("AUDIO_UNREADABLE", [*good[:2], b"not audio", *good[2:]], {}),
        ("ENROLLMENT_AUDIO_UNUSABLE", [wav(silence(20))], {}),
        ("ENROLLMENT_MIXED_VOICES", [*good[:3], *stranger.enrollment()[:3]], {}),
        ("ENROLLMENT_REPEATED_AUDIO", [wav(np.tile(owner.say("38105"), 9))], {}),
        ("ANSWER_UNUSABLE", good, {"questions": {"Grade?": "a"}}),
        ("INVALID_REQUEST", good, {"language": "fr"}),
        ("INVALID_REQUEST", good, {"questions": {"Pet?": "Rex\0"}}),
        ("INVALID_REQUEST", good * 40, {}),
        ("CONSENT_REQUIRED", good, {"consent": False}),
    ]
    for reason, audio, options in cases:
        for user, replace in [(USER, True), ("new", False)]:
            with refused(reason):
                enrolled.client.enroll(user, *audio, **{"consent": True, "replace": replace} | options)
    assert stored(enrolled) == before
    assert [user.id for user in enrolled.client.users().users] == [USER]


def test_a_source_of_audio_that_fails_enrols_nobody(tenant, owner):
    def microphone():
        yield pcm(owner.reply("5307194826", "8162049375", "2948615073"))
        raise OSError("unplugged")

    with pytest.raises(OSError, match="unplugged"):
        tenant.client.enroll_stream(USER, microphone(), format=pcm16(RATE), consent=True)
    assert tenant.enroll().id == USER


def test_consent_is_recorded(tenant):
    given = Consent(time={"seconds": 1_700_000_000}, reference="form 7")
    assert tenant.enroll(consent=given).consent == given
    assert tenant.events()[0].details["consent"] == "2023-11-14T22:13:20+00:00"
    with refused("INVALID_REQUEST"):
        tenant.enroll("bob", consent=Consent(time={"seconds": 9_000_000_000}))


def test_enrolling_again_is_explicit_scoped_and_audited(enrolled, stranger):
    clerk, takeover = enrolled.client_with("enroll"), stranger.enrollment()
    with refused("REPLACE_REQUIRED", "ALREADY_EXISTS"):
        enrolled.client.enroll(USER, *takeover, consent=True)
    with refused("SCOPE_MISSING", "PERMISSION_DENIED"):
        clerk.enroll(USER, *takeover, consent=True, replace=True)
    earlier = enrolled.challenge()
    enrolled.client.enroll(USER, *takeover, consent=True, replace=True)
    assert (enrolled.events()[0].action, enrolled.events()[0].key_id) == ("user.replaced", enrolled.key.id)
    with refused("CHALLENGE_NOT_FOUND"):
        enrolled.client.authenticate(earlier.id, wav(*enrolled.replies(earlier)))
    assert enrolled.log_in().outcome == Outcome.REJECT


def test_changing_an_answer_is_explicit_scoped_and_audited(enrolled, owner):
    clerk, new = enrolled.client_with("enroll"), "2948615073"
    with refused("REPLACE_REQUIRED"):
        enrolled.client.set_question(USER, QUESTION, new)
    for text in (QUESTION, "A question of my own?"):
        with refused("SCOPE_MISSING"):
            clerk.set_question(USER, text, new, replace=True)
    enrolled.client.set_question(USER, QUESTION, ["Taipei", new], replace=True)
    assert enrolled.actions()[0] == "question.replaced"
    assert not enrolled.log_in()
    assert enrolled.client.authenticate(enrolled.challenge().id, wav(owner.reply(new, CODES[0])))
    assert len(enrolled.client.delete_question(USER, QUESTION).questions) == 1
    assert enrolled.actions()[0] == "question.deleted"


def test_names_and_questions_stay_text(tenant):
    name, question = "王小明'; DROP TABLE users; -- <b>{0}%s", '你的第一支電話號碼？{digits} "x"'
    tenant.enroll(name, questions={question: "5307194826"}, language="zh")
    challenge = tenant.client.challenge(name)
    assert (challenge.user_id, challenge.language) == (name, "zh")
    assert challenge.rounds[0].prompt.startswith(question)
    assert tenant.events(user_id=name)[0].user_id == name
