"""Memory over 10,000 streams."""

import asyncio
import random
from collections import Counter

from tests.deploy.telemetry import scrape, total
from tests.faults.traffic import announce, run_flat_out
from tests.servers import wait_until
from voxgate.client import pcm16
from voxgate.gateway.settings import WORKERS

STREAMS, WARM_UP = 10_000, 3_000


async def stream(client, member, number):
    """A login or a verification, of 1 to 7 digits cut at any sample. Every third is abandoned part-way."""
    rng, abandoned = random.Random(number), asyncio.Event()
    if number % 5 == 0:
        challenge = await client.challenge(member.user_id, level="code")
        call, subject, digits = client.authenticate_stream, challenge.id, challenge.rounds[0].digits
    else:
        call, subject, digits = (
            client.verify_stream,
            member.user_id,
            rng.choices("0123456789", k=rng.randint(2, 7)),
        )
    clip = member.voice.say(digits, rng)
    data = clip.data[: clip.size_of(clip.seconds * rng.uniform(0 if number % 3 == 0 else 0.9, 1))]

    async def audio():
        for start in range(0, len(data), clip.size_of(0.5)):
            yield data[start : start + clip.size_of(0.5)]
        if number % 3 == 0:
            await asyncio.sleep(rng.uniform(0, 0.25))
            abandoned.set()
            decision.cancel()

    decision = asyncio.create_task(call(subject, audio(), format=pcm16(clip.rate)))
    await asyncio.wait([decision])
    return "abandoned" if abandoned.is_set() and decision.cancelled() else str(decision.result().outcome)


def test_memory_is_flat_after_warm_up(cluster, new_population):
    members, outcomes = new_population(300).members, Counter()
    # Cut-off replies are rightly refused, and a locked user would cost no memory.
    cluster.start(("gateway", 1), max_failures=STREAMS, max_inconclusive=STREAMS, unused_challenges=STREAMS)
    services = {"gateway": cluster.services["gateway"][1]} | {
        name: cluster.services[name][0] for name in WORKERS
    }

    async def one(client, number):
        outcomes[await stream(client, members[number % len(members)], number)] += 1

    def megabytes_after(numbers):
        run_flat_out(cluster, one, numbers, at_once=12, address=cluster.addresses["gateway"][1])
        wait_until(lambda: not any(total(scrape(each), "voxgate_open_calls") for each in services.values()))
        sizes = {
            name: total(scrape(each), "process_resident_memory_bytes") / 1e6
            for name, each in services.items()
        }
        announce(f"MB after {numbers.stop} streams", {name: round(size, 1) for name, size in sizes.items()})
        return sizes

    warm = megabytes_after(range(WARM_UP))
    megabytes_after(range(WARM_UP, (WARM_UP + STREAMS) // 2))
    last = megabytes_after(range((WARM_UP + STREAMS) // 2, STREAMS))
    cluster.drain("gateway", 1)
    announce(f"{STREAMS} streams", dict(outcomes))
    assert outcomes["abandoned"] > 0.3 * STREAMS
    assert {name for name in services if last[name] > 1.05 * warm[name]} == set()
