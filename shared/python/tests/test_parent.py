"""How a delegated task gets its parent. The suite in e2e/senders tests what every transport does with a message's own."""

import asyncio
import contextvars
import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import httpx
import pytest
from support import ADDRESS, TOKEN, Script, problem, task_reply

import useby
from useby import EXTENSION_URI, _time

PARENT = useby.Parent("crowded", "7f3c")
NAMED = {"agent": "crowded", "taskId": "7f3c"}
LATER = _time.now().replace(microsecond=0) + timedelta(hours=1)
RECEIVER = useby.Receiver(agent="crowded")


def naming(parent):
    return {EXTENSION_URI: {"parent": parent}}


class Sender:
    """Sends to an agent that completes each task at once, and gives it the id of its message."""

    def __init__(self, server):
        self.sent, self.errors, self.useby = [], [], useby.Client(server, token=TOKEN)
        base = httpx.MockTransport(self.agent)
        self.options = {"api": server, "token": TOKEN, "transport": base, "on_error": self.errors.append}

    def agent(self, request):
        if request.method == "GET":
            return httpx.Response(404)
        self.sent.append(message := json.loads(request.content)["params"]["message"])
        task = {"id": message.get("taskId", message["messageId"]), "status": {"state": "completed"}}
        return httpx.Response(200, json={"result": {"task": task}})

    def blocking(self, **options):
        return httpx.Client(transport=useby.Transport("quotes", **self.options | options))

    def post(self, http, **fields):
        params = {"message": {"messageId": str(uuid.uuid4())} | fields}
        call = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": params}
        return http.post("http://agent.test/", content=json.dumps(call))

    def registered(self, response):
        return self.useby.find_task("quotes", response.json()["result"]["task"]["id"])

    def delegate(self, **fields):
        with self.blocking() as http:
            return self.registered(self.post(http, **fields))


@pytest.fixture
def sender(server):
    sender = Sender(server)
    with sender.useby:
        yield sender


async def inherited():
    return useby.current_parent()


def test_concurrent_tasks_that_share_a_client_are_each_the_parent_of_their_own_children(sender):
    async def main():
        clients, both_began = [], asyncio.Event()

        async def work():
            if clients:
                both_began.set()
            else:
                clients.append(httpx.AsyncClient(transport=useby.AsyncTransport("quotes", **sender.options)))
            await both_began.wait()
            return await sender.post(clients[0])

        runs = [RECEIVER.deadline({"taskId": task_id}, None, tenant="north").run(work()) for task_id in "ab"]
        replies = await asyncio.gather(*runs)
        async with aclosing(clients[0]) as http:
            return [*replies, await sender.post(http)]

    parents = [sender.registered(reply).parent for reply in asyncio.run(main())]
    expected = [useby.Parent("crowded", task_id, tenant="north") for task_id in "ab"]
    assert [parent and replace(parent, id=None) for parent in parents] == [*expected, None]
    assert sender.errors == []


def test_a_blocking_client_has_the_parent_of_each_caller_and_not_of_its_first(sender):
    async def main():
        async def work():
            own = await asyncio.to_thread(sender.post, http)
            # A pool's thread serves many tasks, and this one starts inside the first.
            return own, await asyncio.wrap_future(pool.submit(sender.post, http))

        return [reply for task_id in "ab" for reply in await RECEIVER.deadline({}, {"id": task_id}).run(work())]

    with sender.blocking() as http, ThreadPoolExecutor(1) as pool:
        parents = [sender.registered(reply).parent for reply in [*asyncio.run(main()), sender.post(http)]]
    assert [parent and parent.task_id for parent in parents] == ["a", None, "b", None, None]


@pytest.mark.parametrize(
    ("agent", "message", "task", "task_id", "expected"),
    [
        (None, {"taskId": "m"}, None, None, None),
        ("crowded", SimpleNamespace(task_id="m"), None, None, "m"),
        ("crowded", {"metadata": naming(NAMED)}, SimpleNamespace(id="t"), None, "t"),
        ("crowded", {"taskId": "m"}, None, "given", "given"),
    ],
)
def test_the_parent_is_the_receivers_own_task(agent, message, task, task_id, expected):
    deadline = useby.Receiver(agent=agent).deadline(message, task, task_id=task_id)
    with useby.parent_scope(PARENT):
        assert asyncio.run(deadline.run(inherited())) == (expected and useby.Parent("crowded", expected))


def test_a_task_with_no_id_is_reported_and_is_no_parent(caplog):
    assert asyncio.run(RECEIVER.deadline({}, None).run(inherited())) is None
    assert "pass task_id" in caplog.text


@pytest.mark.parametrize("stamp", [{}, {"usefulBy": LATER.isoformat()}])
def test_a_receiver_removes_the_parent_from_its_message(stamp, caplog):
    message = {"metadata": {"other": 1, EXTENSION_URI: stamp | {"parent": NAMED}}}
    assert useby.Receiver().deadline(message, None).useful_by == (LATER if stamp else None)
    assert (message["metadata"], caplog.text) == ({"other": 1} | ({EXTENSION_URI: stamp} if stamp else {}), "")


@pytest.mark.parametrize("ttl", [None, "1h"])
def test_clean_up_and_a_worker_that_outlives_its_task_have_no_parent(ttl):
    async def main():
        seen, workers, wake = [], [], asyncio.Event()

        async def worker():
            await wake.wait()
            return useby.current_parent()

        async def work():
            with useby.deadline_scope(LATER):
                workers.append(asyncio.create_task(worker()))
            seen.append(useby.current_parent())
            try:
                caller.cancel()
                await wake.wait()
            finally:
                seen.append(useby.current_parent())

        caller = asyncio.create_task(useby.Receiver(agent="crowded", ttl=ttl).deadline({}, {"id": "7f3c"}).run(work()))
        await asyncio.wait([caller])
        wake.set()
        return caller.cancelled(), seen, await workers[0]

    assert asyncio.run(main()) == (True, [PARENT, None], None)


def test_clean_up_that_failing_work_leaves_behind_has_no_parent():
    async def main():
        started = []

        async def work():
            started.append(asyncio.create_task(inherited()))
            raise LookupError

        with pytest.raises(LookupError):
            await RECEIVER.deadline({}, {"id": "7f3c"}).run(work())
        return await started[0]

    assert asyncio.run(main()) is None


@pytest.mark.parametrize(
    ("cancelled", "refused", "expected"),
    [("own", False, [False, False]), ("own", True, [False, True]), ("other", False, [True, True])],
)
def test_work_has_no_parent_from_when_its_task_is_cancelled_unless_that_is_refused(cancelled, refused, expected):
    seen, prefix = [], str(uuid.uuid4())

    async def work():
        with suppress(LookupError), useby.handling_cancel(None, task_id=prefix + cancelled):
            seen.append(bool(useby.current_parent()))
            if refused:
                raise LookupError
        seen.append(bool(useby.current_parent()))

    asyncio.run(RECEIVER.deadline({}, {"id": prefix + "own"}).run(work()))
    assert seen == expected


@pytest.mark.parametrize(("bound", "expected"), [(True, "b"), (False, "a")])
def test_a_job_that_another_task_starts_has_its_own_parent_only_in_its_own_context(bound, expected):
    async def main():
        jobs, done = asyncio.Queue(), asyncio.Event()

        async def serve():
            context, job = await jobs.get()
            parent = await (context.run(asyncio.create_task, job) if bound else job)
            done.set()
            return parent

        async def submit():
            jobs.put_nowait((contextvars.copy_context(), inherited()))
            await done.wait()

        a, b = (RECEIVER.deadline({}, {"id": task_id}) for task_id in "ab")
        return (await asyncio.gather(a.run(serve()), b.run(submit())))[0]

    assert asyncio.run(main()).task_id == expected


@pytest.mark.parametrize(
    ("given", "has", "reported"),
    [
        (PARENT, None, True),
        (PARENT, NAMED | {"taskId": "other"}, True),
        (PARENT, NAMED | {"agent": "quotes"}, True),
        (replace(PARENT, tenant="north"), NAMED, True),
        (PARENT, NAMED, False),
        (replace(PARENT, agent="http://crowded.test/"), NAMED | {"tenant": "north"}, False),
    ],
)
def test_a_task_that_useby_already_has_is_reported_unless_it_has_the_same_parent(sender, given, has, reported):
    client = useby.AsyncClient(ADDRESS, transport=httpx.MockTransport(Script([problem(403), task_reply(parent=has)])))
    with sender.blocking(client=client, api=None, token=None) as http, useby.parent_scope(given):
        assert "Useby-Warning" not in sender.post(http).headers
    assert ["did not give it this parent" in str(error) for error in sender.errors[1:]] == [True] * reported


def test_dropping_the_deadline_drops_the_parent_and_other_changes_leave_the_other_value():
    def both():
        return useby.current_deadline(), useby.current_parent()

    with useby.parent_scope(PARENT), useby.deadline_scope(LATER):
        with useby.deadline_scope(None):
            assert both() == (None, None)
        with useby.parent_scope(None):
            assert both() == (LATER, None)
        assert both() == (LATER, PARENT)


def test_a_messages_own_parent_wins_and_the_agent_is_not_sent_it(sender):
    with useby.parent_scope(PARENT):
        task = sender.delegate(metadata=naming(NAMED | {"taskId": "own"}))
    assert (task.parent.task_id, sender.sent[0]["metadata"], sender.errors) == ("own", {}, [])


def test_a_follow_up_links_nothing(sender):
    task_id = sender.delegate().task_id
    with useby.parent_scope(PARENT):
        task = sender.delegate(taskId=task_id, metadata=naming(NAMED))
    assert (task.parent, sender.sent[1]["metadata"]) == (None, {})


@pytest.mark.parametrize(
    "parent",
    ["7f3c", [], {}, NAMED | {"agent": ""}, NAMED | {"tenant": 0}]
    + [NAMED | {"taskId": wrong} for wrong in (7, "\ud800", "x" * 513)],
)
def test_a_malformed_parent_is_reported_and_the_inherited_one_does_not_replace_it(sender, parent):
    with useby.parent_scope(PARENT):
        task = sender.delegate(metadata=naming(parent))
    assert (task.parent, sender.sent[0]["metadata"]) == (None, {})
    assert [str(error)[:16] for error in sender.errors] == ["ignored a parent"]


def test_a_parent_that_useby_refuses_does_not_cost_the_task_its_deadline_and_on_error_has_no_parent(sender):
    reports = []
    http = sender.blocking(ttl="1h", on_error=lambda error: reports.append((str(error)[:24], useby.current_parent())))
    with http, useby.parent_scope(replace(PARENT, agent="unknown")):
        task = sender.registered(sender.post(http))
    assert (task.parent, bool(task.useful_by), reports) == (None, True, [("useby refused the parent", None)])


def test_a_parent_that_the_caller_may_not_use_is_left_out_and_so_is_a_deadline_that_is_refused_next(sender):
    script = Script([problem(403), problem(403, field="parent.agent"), problem(422, field="usefulBy"), task_reply(201)])
    client = useby.AsyncClient(ADDRESS, transport=httpx.MockTransport(script))
    with sender.blocking(client=client, api=None, token=None, ttl="1h") as http, useby.parent_scope(PARENT):
        assert "Useby-Warning" not in sender.post(http).headers
    bodies = [json.loads(request.content) for request in script.requests[1:]]
    assert [(body.get("parent"), "usefulBy" in body) for body in bodies] == [(NAMED, True), (None, True), (None, False)]


def test_a_sender_behind_the_proxy_can_name_the_parent_in_a_copy_of_a_message_that_starts_a_task():
    message = {"metadata": {"other": 1, EXTENSION_URI: {"usefulBy": "then"}}}
    with useby.parent_scope(PARENT):
        linked = useby.message_with_parent(message)
        assert linked == {"metadata": {"other": 1, EXTENSION_URI: {"usefulBy": "then", "parent": NAMED}}}
        assert useby.message_with_parent({}) == {"metadata": naming(NAMED)}
        assert useby.message_with_parent(SimpleNamespace(metadata=None)).metadata == naming(NAMED)
        for same in ({"taskId": "t"}, {"metadata": naming(NAMED | {"taskId": "own"})}):
            assert useby.message_with_parent(same) is same
    assert useby.message_with_parent(message)["metadata"][EXTENSION_URI] == {"usefulBy": "then"}
