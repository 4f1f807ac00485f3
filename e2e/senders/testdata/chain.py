"""The Python agent of the chain, on fasta2a. chain_agents_test.go says what it does.

It delegates to an agent that speaks A2A 1.0, and ends when its standard input closes.
"""

import asyncio
import json
import os
import socket
import sys
import threading
import uuid
from contextlib import asynccontextmanager

import httpx
import useby
import uvicorn
from fasta2a import FastA2A, Worker
from fasta2a.broker import InMemoryBroker
from fasta2a.storage import InMemoryStorage

receiver = useby.Receiver(agent="chain-python")
gates = httpx.AsyncClient(timeout=None)


async def delegate(to):
    transport = useby.AsyncTransport(to["agent"], api=to["api"], policy=to.get("policy"), timeout="90s")
    message = {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": [{"text": json.dumps(to["job"])}]}
    params = {"message": message, "configuration": {"returnImmediately": not to["blocks"]}}
    async with httpx.AsyncClient(transport=transport, headers={"A2A-Version": "1.0"}, timeout=None) as client:
        await client.post(to["url"], json={"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": params})


async def work(job):
    if "next" in job:
        await delegate(job["next"])
    return "completed" if (await gates.get(job["gate"])).is_success else "failed"


class ChainWorker(Worker):
    """Gives each job an asyncio task, which leaves the queue free for a cancel."""

    def __init__(self, **parts):
        super().__init__(**parts)
        self.jobs = {}

    async def run_task(self, params):
        await self.storage.update_task(params["id"], state="working")
        self.jobs[params["id"]] = asyncio.create_task(self.finish(params["id"], params["message"]))

    async def finish(self, task_id, message):
        deadline = receiver.deadline(message, None, task_id=task_id)
        state = await deadline.run(work(json.loads(message["parts"][0]["text"])))
        await self.storage.update_task(task_id, state=state)

    async def cancel_task(self, params):
        if self.jobs[params["id"]].cancel():
            await self.storage.update_task(params["id"], state="canceled")

    def build_message_history(self, history):
        return history

    def build_artifacts(self, result):
        return []


def main():
    threading.Thread(target=lambda: (sys.stdin.read(), os._exit(0)), daemon=True).start()
    listener = socket.create_server(("127.0.0.1", 0))
    origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    storage, broker = InMemoryStorage(), InMemoryBroker()

    @asynccontextmanager
    async def lifespan(app):
        async with app.task_manager, ChainWorker(storage=storage, broker=broker).run():
            print("listening on", origin, flush=True)
            yield

    app = FastA2A(storage=storage, broker=broker, url=origin, lifespan=lifespan)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run(sockets=[listener])


main()
