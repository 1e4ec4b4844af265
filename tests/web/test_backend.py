"""The backend with no browser, so that audio can be sent faster than it was spoken."""

import asyncio
import json
import socket
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import aiohttp
import pytest

from tests.processes import run
from tests.recordings import RATE, DigitSpeaker, chunks, pcm, silence
from tests.web.site import ANSWER, QUESTION, reading
from voxgate.client import ApiError, AsyncClient
from voxgate.v1 import admin_pb2, operator_pb2
from voxgate.web.server import listen, serving


@asynccontextmanager
async def session_with(url):
    async with aiohttp.ClientSession(url, headers={"Origin": url}) as session:
        yield session


def fetch(site, method, path, body=None, **headers):
    async def ask():
        async with (
            aiohttp.ClientSession(site.url) as session,
            session.request(method, path, data=body, headers=headers) as response,
        ):
            return response.status, response.headers, await response.text()

    return asyncio.run(ask())


async def post(session, name, **form):
    async with session.post(f"/api/{name}", json=form) as response:
        return (await response.json())["result"]


async def speak(session, name, samples, finish=True, **form):
    """Every event, up to the backend's close."""
    async with session.ws_connect(f"/api/{name}") as line:
        await line.send_json(form | {"sampleRate": RATE})
        for chunk in chunks(pcm(samples), 16_000):
            await line.send_bytes(chunk)
        if finish:
            await line.send_str("finished")
        return [message.json() async for message in line]


def enrollment(name, **changes):
    form = {"question": QUESTION, "answer": ANSWER, "language": "en", "consent": True, "replace": False}
    return {"user": name} | form | changes


def talk(site, conversation):
    async def in_session():
        async with session_with(site.url) as session:
            return await conversation(session)

    return asyncio.run(in_session())


def test_the_page_has_a_strict_policy(site):
    status, headers, _ = fetch(site, "GET", "/", Host="localhost:9000")
    assert status == 200
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]


@pytest.mark.parametrize("origin", [None, "null", "http://example.com", "http://127.0.0.1:1"])
def test_other_origins_are_refused(site, origin):
    headers = {"Origin": origin} if origin else {}
    upgrade = {"Upgrade": "websocket", "Connection": "Upgrade"}
    assert fetch(site, "POST", "/api/erase", '{"user": "a"}', **headers)[0] == 403
    assert fetch(site, "GET", "/api/enroll", **headers, **upgrade)[0] == 403


@pytest.mark.parametrize("host", ["example.com", "localhost.example.com", "127.0.0.1@example.com"])
def test_other_host_names_are_refused(site, host):
    assert fetch(site, "GET", "/", Host=host)[0] == 403
    assert fetch(site, "POST", "/api/user", '{"user": "a"}', Host=host, Origin=f"http://{host}")[0] == 403


def test_it_listens_on_loopback_only():
    with listen(0) as listener:
        assert (listener.family, listener.getsockname()[0]) == (socket.AF_INET, "127.0.0.1")


def test_a_port_in_use_is_named(site):
    refusal = run("web", f"--port={urlsplit(site.url).port}", api_key="unused")
    assert refusal.returncode == 2
    assert "Choose another --port" in refusal.stderr


@pytest.mark.parametrize(
    "body", ["", "{", "[]", '{"user": 7}', '{"user": "\\ud800"}', '{"user": ""}', b"\xff"]
)
def test_a_malformed_request_is_refused_with_a_reason(site, body):
    _, _, reply = fetch(site, "POST", "/api/user", body, Origin=site.url)
    assert json.loads(reply)["error"]["reason"] == "INVALID_REQUEST"


def test_enrolment_needs_consent(site, name):
    events = talk(site, lambda s: speak(s, "enroll", silence(0), False, **enrollment(name, consent=False)))
    assert [event["error"]["reason"] for event in events] == ["CONSENT_REQUIRED"]


def test_enrolling_again_replaces_the_question(site, voxgate, owner, enroll, name):
    enroll(name)
    form = enrollment(name, question="你小時候住在哪一條街？", answer="中山北路", language="zh", replace=True)
    *progress, last = talk(site, lambda session: speak(session, "enroll", reading(owner, 3), **form))
    assert progress[-1]["progress"]["speechSeconds"] == pytest.approx(last["result"]["speechSeconds"])
    user = voxgate.user(name)
    assert (user.language, [question.text for question in user.questions]) == ("zh", [form["question"]])


def test_hanging_up_enrols_nobody(site, voxgate, owner, name):
    async def hang_up(session):
        async with session.ws_connect("/api/enroll") as line:
            await line.send_json(enrollment(name, sampleRate=RATE))
            await line.send_bytes(pcm(reading(owner, 3)))
            while (heard := (await line.receive_json())["progress"])["speechSeconds"] < heard[
                "minimumSeconds"
            ]:
                pass
        # Time enough for the first to be stored, were it going to be.
        await speak(session, "enroll", reading(owner, 3), **enrollment(f"{name}-after"))

    talk(site, hang_up)
    with pytest.raises(ApiError, match="USER_NOT_FOUND"):
        voxgate.user(name)
    assert "Traceback" not in site.log


def test_neither_the_key_nor_the_token_reaches_the_page(site, voxgate, owner, regular):
    async def log_in(session):
        challenge = await post(session, "challenge", user=regular)
        reply = owner.reply(ANSWER, challenge["rounds"][0]["digits"])
        return challenge, await speak(session, "login", reply, challenge=challenge["id"], rounds=1)

    tries = (talk(site, log_in) for _ in range(4))
    challenge, events = next(one for one in tries if one[1][-1]["result"]["outcome"] == "ACCEPT")
    assert voxgate.decision(challenge["id"]).token.split(".")[0] not in json.dumps(events)
    assert site.key not in json.dumps([challenge, events])


def test_two_rounds_with_a_key_that_may_not_see_diagnostics(site, voxgate, owner, name, dev):
    tenant = admin_pb2.Tenant(name=name, policy=admin_pb2.Policy(minimum_level="LEVEL_HIGH"))
    made = voxgate.call(operator_pb2.CreateTenantRequest(tenant=tenant), operator_pb2.CreateTenantResponse)

    async def log_in():
        async with AsyncClient(site.gateway, made.key.secret) as admin:
            questions = {QUESTION: ANSWER, "What was your first phone number?": "8162049"}
            await admin.enroll(name, *owner.enrollment()[:3], consent=True, questions=questions)
            request = admin_pb2.CreateKeyRequest(name="page", scopes=["SCOPE_AUTHENTICATE"])
            key = await admin.call(request, admin_pb2.ApiKey)
        async with (
            AsyncClient(site.gateway, key.secret) as client,
            serving(client, listen(0)) as url,
            session_with(url) as session,
        ):
            challenge = await post(session, "challenge", user=name)
            reply = DigitSpeaker(dev, "george").reply(ANSWER)
            return await speak(session, "login", reply, challenge=challenge["id"], rounds=2)

    first, second, last = asyncio.run(log_in())
    assert (first, second) == ({"round": 0}, {"round": 1})
    assert last["result"]["outcome"] != "ACCEPT"
    assert last["result"]["diagnostics"] is None
