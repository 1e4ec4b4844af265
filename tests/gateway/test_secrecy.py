"""After a full run, nothing secret lies in the clear in the database, Redis, logs, metrics or traces."""

import base64
import json
from urllib.parse import parse_qs, urlsplit

import pyotp
import redis

from tests.deploy.telemetry import scrape
from tests.gateway.site import QUESTIONS, USER, WRONG_ANSWER, refused
from tests.recordings import wav
from tests.servers import wait_until
from voxgate.gateway.store import schema
from voxgate.v1 import admin_pb2

WORDY_ANSWER, REFUSED_ANSWER = "Zanzibar Crescent", "ψψψ"


def excerpt(data):
    """The most varied 24 bytes, so that silence and padding are not what is looked for."""
    return max(
        (data[start : start + 24] for start in range(0, len(data), 24)), key=lambda part: len(set(part))
    )


def spellings(secret):
    yield from (secret, secret.hex().encode(), repr(secret)[2:-1].encode())
    yield from (base64.b64encode(bytes(shift) + secret)[4:-4] for shift in range(3) if len(secret) >= 16)
    yield json.dumps(secret.decode("utf-8", "replace"))[1:-1].encode()


def leaks(secrets, haystack):
    return {name for name, secret in secrets.items() if any(form in haystack for form in spellings(secret))}


def test_nothing_secret_lies_in_the_clear(tenant, owner, workers, redis_url, collector):
    site, client = tenant.site, tenant.client
    tenant.enroll(request_id="enrol")
    client.set_question(USER, "Street?", WORDY_ANSWER, request_id="question")
    with refused("ANSWER_UNUSABLE"):
        client.set_question(USER, "Letter?", REFUSED_ANSWER)
    uri = client.provision_totp(USER, request_id="totp")
    key = client.call(admin_pb2.CreateKeyRequest(name="app", scopes=[1], request_id="key"), admin_pb2.ApiKey)
    assert not tenant.log_in(WRONG_ANSWER, client=site.client(key.secret))
    decision = tenant.log_in(require_totp=True, totp_code=pyotp.parse_uri(uri).now())
    heard = wav(owner.say("5307194826"))
    assert client.verify(USER, heard)
    exported, master = client.export(USER), (site.data / "master.keys").read_text().strip()
    client.metadata += (("x-request-id", tenant.name),)
    client.user(USER)
    wait_until(
        lambda: any(tenant.name.encode() in export.SerializeToString() for export in collector.exports)
    )

    texts = [
        *QUESTIONS.values(),
        WORDY_ANSWER,
        REFUSED_ANSWER,
        site.key,
        tenant.key.secret,
        key.secret,
        master,
    ]
    texts += [parse_qs(urlsplit(uri).query)["secret"][0], decision.token]
    secrets = {text: text.encode() for text in texts} | {"master key": base64.b64decode(master)}
    secrets |= {"enrolment audio": excerpt(exported.recordings[0].content), "login audio": excerpt(heard)}
    secrets |= {each.scorer: excerpt(each.data) for each in exported.voiceprints}
    assert len(leaks(secrets, exported.SerializeToString())) >= 4 + len(exported.voiceprints), (
        "the search works"
    )

    cache, services = redis.from_url(redis_url), [site.gateway, *workers.values()]
    cells = [
        cell for table in schema.metadata.sorted_tables for row in site.sql(table.select()) for cell in row
    ]
    places = {
        "tables": b"".join(cell if isinstance(cell, bytes) else str(cell).encode() for cell in cells),
        "redis": b"".join(name + cache.get(name) for name in cache.scan_iter()),
        "logs": "".join(service.log for service in services).encode(),
        "metrics": "".join(map(scrape, services)).encode(),
        "traces": b"".join(export.SerializeToString() for export in collector.exports),
    } | {file.name: file.read_bytes() for file in site.data.glob("voxgate.db*")}
    assert all(places[name] for name in ("tables", "redis", "logs", "metrics", "traces"))
    assert {name: found for name, place in places.items() if (found := leaks(secrets, place))} == {}
