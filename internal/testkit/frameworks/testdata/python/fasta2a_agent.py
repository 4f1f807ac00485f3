"""Serves an agent on fasta2a, with the worker that its argument names, and prints the origin.

It ends when its standard input closes, so that it cannot outlive the test that started it.
"""

import asyncio
import os
import socket
import sys
import threading
import uuid
from contextlib import asynccontextmanager

import httpx
import uvicorn
from fasta2a import FastA2A, Worker
from fasta2a.broker import InMemoryBroker
from fasta2a.storage import InMemoryStorage

provider = httpx.AsyncClient(timeout=None, trust_env=False)


async def words(prompt):
    """Yields a stub model's answer.

    The prompt is the address of the test's model, which gives one word for each
    request and 204 at the end.
    """
    while (reply := await provider.get(prompt)).status_code == 200:
        yield reply.text


def prompt_of(params):
    return params["message"]["parts"][0]["text"]


def text_parts(text):
    return [{"kind": "text", "text": text}]


class InlineWorker(Worker):
    """Calls the model inside run_task, as fasta2a's README does."""

    async def run_task(self, params):
        await self.storage.update_task(params["id"], state="working")
        answer = ""
        async for word in words(prompt_of(params)):
            answer += word
            await self.heard(params["id"], word)
        await self.storage.update_task(params["id"], state="completed", new_artifacts=self.build_artifacts(answer))

    async def heard(self, task_id, word):
        pass

    async def cancel_task(self, params):
        # fasta2a passes on a cancel even if the task has ended while the cancel waited.
        task = await self.storage.load_task(params["id"])
        if task["status"]["state"] != "completed":
            await self.storage.update_task(params["id"], state="canceled")

    def build_message_history(self, history):
        return history

    def build_artifacts(self, result):
        return [{"artifact_id": str(uuid.uuid4()), "parts": text_parts(result)}]


class BackgroundWorker(InlineWorker):
    """Gives each job an asyncio task, which leaves the queue free for a cancel, and reports each word."""

    def __init__(self, **parts):
        super().__init__(**parts)
        self.jobs = {}

    async def run_task(self, params):
        self.jobs[params["id"]] = asyncio.create_task(super().run_task(params)), prompt_of(params)

    async def heard(self, task_id, word):
        message = {"kind": "message", "role": "agent", "message_id": str(uuid.uuid4()), "parts": text_parts(word)}
        await self.storage.update_task(task_id, state="working", new_messages=[message])

    async def cancel_task(self, params):
        job, prompt = self.jobs[params["id"]]
        job.cancel()
        # The test decides how long the cleanup takes.
        await provider.get(prompt + "/cleanup")
        await super().cancel_task(params)


def end_with_standard_input():
    sys.stdin.read()
    os._exit(0)


def main():
    threading.Thread(target=end_with_standard_input, daemon=True).start()
    listener = socket.create_server(("127.0.0.1", 0))
    origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    storage, broker = InMemoryStorage(), InMemoryBroker()
    worker = {"inline": InlineWorker, "background": BackgroundWorker}[sys.argv[1]](storage=storage, broker=broker)

    @asynccontextmanager
    async def lifespan(app):
        async with app.task_manager, worker.run():
            print("listening on", origin, flush=True)
            yield

    app = FastA2A(storage=storage, broker=broker, url=origin, lifespan=lifespan)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run(sockets=[listener])


main()
