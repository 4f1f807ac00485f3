"""Both clients, against a real useby serve."""

import asyncio
import uuid
from dataclasses import FrozenInstanceError, replace
from datetime import datetime, timedelta, timezone

import httpx
import pytest
from support import TOKEN, eventually

import useby

HOUR = timedelta(hours=1)


@pytest.fixture
def client(connect, server, monkeypatch):
    monkeypatch.setenv("USEBY_API", server)
    monkeypatch.setenv("USEBY_TOKEN", TOKEN)
    return connect()


def new(agent="quotes", **fields):
    return useby.Registration(agent, f"{uuid.uuid4()} a/b+c&é", **fields)


def test_register_and_read_back(client):
    registration = new(ttl="1h", context_id="c1", tenant="acme", labels={"team_name": "é"}, reference_task_ids=["r"])
    first, second = client.register(registration), client.register(registration)
    assert (first.created, second.created) == (True, False)

    task = client.task(first.task.id)
    assert (task.task_id, task.context_id, task.phase) == (registration.task_id, "c1", "watching")
    assert (task.labels, task.reference_task_ids) == ({"team_name": "é"}, ("r",))
    assert task.ttl == task.useful_by - task.created_at == HOUR
    assert task.deadline == useby.Deadline(clock="ttl", at=task.useful_by, action="cancel")
    assert task.history[0].type == "registered"
    assert client.find_task("quotes", registration.task_id, "acme").id == task.id
    assert [found.id for found in client.tasks(task_id=registration.task_id)] == [task.id]
    with pytest.raises(FrozenInstanceError):
        task.phase = "closed"


def test_tasks_are_summarized_and_their_clocks_are_read(client):
    labels = {"test": new().task_id}
    later, sooner = (client.register(new(policy="fresh", ttl=ttl, labels=labels)).task for ttl in ("2h", "1h"))
    summary = client.summary(labels=labels, limit=1, offset=0)
    assert (summary.matches, [task.id for task in summary.tasks]) == (2, [sooner.id])
    assert [(counts.agent, sum(counts.states.values())) for counts in summary.agents] == [("quotes", 2)]
    assert [task.id for task in client.summary(labels=labels, offset=1).tasks] == [later.id]

    (ttl,) = (reading for reading in client.clocks(sooner.id).clocks if reading.clock == "ttl")
    assert (ttl.limit_ms, ttl.steps[-1].at) == (3_600_000, sooner.cancel_at)
    assert client.clocks(sooner.id, policy="durable").cancel_at is None


def test_a_tasks_children_are_listed_and_its_tree_is_read(client):
    top = client.register(new()).task
    middle = client.register(new(parent=useby.Parent("quotes", top.task_id))).task
    registration = new(parent=useby.Parent("http://127.0.0.1:1/quotes", middle.task_id))
    bottom = client.register(registration).task
    assert bottom.parent == useby.Parent("quotes", middle.task_id, id=middle.id)
    assert [task.id for task in client.tasks(parent=top.id)] == [middle.id]
    tree = client.tree(middle.id)
    assert [task.id for task in tree.ancestors + tree.descendants] == [top.id, bottom.id]
    assert (tree.descendants[0].parent_id, tree.following) == (middle.id, 1)

    assert registration.conflict(bottom) is replace(registration, parent=None).conflict(bottom) is None
    for task in (top, middle):
        repeat = replace(registration, task_id=task.task_id)
        with pytest.raises(useby.ConflictError) as caught:
            client.register(repeat)
        assert (repeat.conflict(task).field, str(repeat.conflict(task))) == ("parent", str(caught.value))


def test_a_time_in_any_zone_is_the_same_instant(client):
    due = datetime.now(timezone(timedelta(hours=-7))) + HOUR
    registration = new(useful_by=due, stamp=due)
    task = client.register(registration).task
    assert abs(task.useful_by - due) < timedelta(milliseconds=1)
    assert abs(task.stamp - due) < timedelta(milliseconds=1)
    assert registration.conflict(task) is None


@pytest.mark.parametrize(
    "change", [{"policy": "hourly"}, {"ttl": "2h"}, {"ttl": None, "useful_by": datetime.now(timezone.utc) + 3 * HOUR}]
)
def test_conflict_agrees_with_the_server(client, change):
    registration = new(ttl="1h")
    client.register(registration)
    other = replace(registration, **change)
    with pytest.raises(useby.ConflictError) as refused:
        client.register(other)
    assert other.conflict(client.register(replace(other, once=True)).task).field == refused.value.field


def test_change_a_task(client):
    registration = new(policy="default")
    id = client.register(registration).task.id
    client.relay(id, {"statusUpdate": {"taskId": registration.task_id}})
    assert client.renew(id, HOUR, "still here").renewals == 1
    reapplied = client.reapply(id, policy="hourly")
    assert (reapplied.policy, registration.conflict(reapplied)) == ("hourly", None)

    released = client.release(id, "a & b")
    assert released.dropped
    assert "a & b" in released.reason
    with pytest.raises(useby.ConflictError):
        client.cancel(id)


def test_cancel(client):
    task = client.cancel(client.register(new()).task.id, "not needed")
    assert (task.phase, task.history[-1].type) == ("canceling", "cancel-requested")


def test_batch_and_paging(client):
    context = str(uuid.uuid4())
    good, bad = client.register_batch([new(), new("nobody")])
    assert (good.status, good.task.agent, good.error) == (201, "quotes", None)
    assert (type(bad.error), bad.error.field, bad.task) == (useby.InvalidError, "agent", None)

    batches = [client.register_batch(new("crowded", context_id=context) for _ in range(100)) for _ in range(11)]
    registered = sorted(result.task.id for batch in batches for result in batch)
    assert sorted(task.id for task in client.tasks(agent="crowded", context_id=context)) == registered


def test_filters(client: useby.Client) -> None:
    labels = {"run": str(uuid.uuid4())}
    soon = client.register(new(ttl="30m", labels={**labels, "note": "a=b, c&é"}, reference_task_ids=["r 1"])).task
    later = client.register(new(policy="warned", labels=labels)).task
    closed = client.release(client.register(new(labels=labels)).task.id)
    assert (soon.cancel_at, later.cancel_at) == (soon.useful_by, later.useful_by + 2 * HOUR)

    def found(**filters: object) -> set[str]:
        return {task.id for task in client.tasks(**{"labels": labels, **filters})}

    assert found(open=True) == found(cancel_within=3 * HOUR) == {soon.id, later.id}
    assert found(cancel_within="1h") == found(reference_task_id="r 1") == found(labels=soon.labels) == {soon.id}
    assert found(closed_within="1h") == {closed.id}


def test_an_escalated_task_needs_attention(client: useby.Client) -> None:
    overdue = datetime.now(timezone.utc) - timedelta(minutes=2)
    labels = {"run": str(uuid.uuid4())}
    client.register(new(policy="warned", labels=labels))
    warned = client.register(new(policy="warned", labels=labels, created_at=overdue)).task
    (found,) = eventually(lambda: list(client.tasks(attention=True, labels=labels)))
    assert found.id == warned.id
    assert "ttl" in found.attention


def test_pause_and_sender_settings(client):
    settings = client.sender_settings("pausable")
    assert (settings.may_stamp, settings.ttl, settings.published.name) == (True, HOUR, "hourly")
    assert client.sender_settings("pausable", "durable").durable

    assert client.pause("pausable", "an incident").reason == "an incident"
    assert [agent.name for agent in client.agents() if agent.paused] == ["pausable"]
    assert not client.sender_settings("pausable").may_stamp
    assert not client.resume("pausable").paused


def test_policies(client):
    hourly = next(policy for policy in client.policies() if policy.name == "hourly")
    steps = (useby.Step(action="escalate", grant=timedelta(minutes=5)), useby.Step(action="cancel"))
    assert hourly.clocks["idle"] == useby.Rule(limit=timedelta(minutes=10), then=steps)
    assert client.clock_lag == timedelta()


def test_errors(client, connect, server):
    with pytest.raises(useby.NotFoundError):
        client.find_task("quotes", "never registered")
    with pytest.raises(useby.InvalidError) as invalid:
        client.register(new(policy="nothing"))
    assert (invalid.value.status, invalid.value.field) == (422, "policy")

    stranger = connect(server, token="")
    stranger.health()
    assert [policy.name for policy in stranger.published_policies()] == ["hourly"]
    with pytest.raises(useby.DeniedError):
        stranger.agents()


def test_a_retry_does_not_undo_a_release(server, sleeps):
    class LosesFirstReply(httpx.HTTPTransport):
        def handle_request(self, request):
            response = super().handle_request(request)
            if response.status_code == 201:
                response.read()
                operator.release(response.json()["id"])
                raise httpx.ReadError("lost")
            return response

    with (
        useby.Client(server, token=TOKEN) as operator,
        useby.Client(server, token=TOKEN, transport=LosesFirstReply()) as c,
    ):
        result = c.register(new())
    assert (result.created, result.task.outcome, len(sleeps)) == (False, "released", 1)


def test_both_clients_work_inside_an_event_loop_and_close(server):
    async def main():
        async with useby.AsyncClient(server, token=TOKEN) as client:
            await client.register(new())
            with useby.Client(server, token=TOKEN) as blocking:
                assert next(blocking.tasks(agent="quotes")).agent == "quotes"
        with pytest.raises(RuntimeError, match="closed"):
            await client.health()
        with pytest.raises(RuntimeError, match="closed"):
            blocking.health()

    asyncio.run(main())
