"""The upstream of the tap's benchmark. It parses no body, so that its own time is small and even.

It prints its port. The query says what to answer: `name`, how many `words`, and their `pause`.
"""

import asyncio
import json

from aiohttp import web


def list_words(name, count):
    return [f"{name}w{number} " for number in range(count)]


def list_events(name, count):
    deltas = [({"content": word}, None) for word in list_words(name, count)]
    events = []
    for delta, finish in [({"role": "assistant"}, None), *deltas, ({}, "stop")]:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        chunk = {"id": name, "object": "chat.completion.chunk", "choices": [choice]}
        events.append(f"data: {json.dumps(chunk)}\n\n".encode())
    return [*events, b"data: [DONE]\n\n"]


async def answer(request):
    async for _ in request.content.iter_any():
        pass
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    for event in list_events(request.query["name"], int(request.query["words"])):
        await response.write(event)
        await asyncio.sleep(float(request.query["pause"]))
    return response


async def main():
    runner = web.ServerRunner(web.Server(answer, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    print(runner.addresses[0][1], flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main())
