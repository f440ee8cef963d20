"""The floor: the same calls and checks, with no cache, retries, validation or report."""

import asyncio
import json

import work
from pyreqwest.client import ClientBuilder


async def main(url, tickets, concurrency):
    checks, queue = work.five_checks().values(), iter(tickets)

    async def worker(client):
        passed = 0
        for ticket in queue:
            body = {
                "model": "bench",
                "messages": [{"role": "user", "content": work.TEMPLATE.format(ticket=ticket)}],
            }
            reply = await client.post(f"{url}/chat/completions").body_text(json.dumps(body)).build().send()
            text = (await reply.json())["choices"][0]["message"]["content"]
            passed += all([check(text) for check in checks])  # noqa: C419
        return passed

    async with ClientBuilder().build() as client:
        print(sum(await asyncio.gather(*(worker(client) for _ in range(concurrency)))), "passed")


asyncio.run(main(*work.arguments()))
