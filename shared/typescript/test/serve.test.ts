import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { after, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Client, ConflictError, DeniedError, NotFoundError, type Registration, type TaskFilter, verifyWebhook } from "../src/index.js";
import { listen, startUseby } from "./support/useby.js";

const KEY = "not base64: é";
const WARNED = JSON.parse('{"clocks": {"ttl": {"limit": "1m", "then": [{"escalate": "2h"}, "cancel"]}}}');

// An agent that is down keeps its tasks open.
const agent = createServer((_, response) => response.writeHead(503).end());
const url = await listen(agent);
const hook = createServer();
const useby = await startUseby(
  {
    agents: { quotes: { url }, hooked: { url: `${url}/hooked` } },
    policies: { brief: { publish: true, clocks: { ttl: { limit: "1h" } } }, warned: WARNED },
    notify: [{ webhook: await listen(hook), secret: "key", events: ["registered"], agents: ["hooked"] }],
    serve: { tokens: { tests: "token" } },
  },
  { USEBY_SECRET_TOKEN: "a-token-for-the-tests", USEBY_SECRET_KEY: KEY },
).catch((error) => {
  for (const server of [agent, hook]) server.close();
  throw error;
});
after(async () => {
  await useby.stop();
  for (const server of [agent, hook]) server.close();
});
const client = new Client({ api: useby.api, token: "a-token-for-the-tests" });

test("a task is registered, found, renewed, moved and released", async () => {
  const registration = { agent: "quotes", taskId: "a/b c+é", tenant: "north", ttl: "90m" };
  const { task, created } = await client.register(registration);
  assert.deepEqual([created, task.taskId, task.ttl], [true, "a/b c+é", "1h30m"]);
  assert.equal((await client.register(registration)).created, false);
  await assert.rejects(client.register({ ...registration, ttl: "2h" }), { name: "ConflictError", field: "ttl" });
  assert.equal((await client.findTask(registration)).id, task.id);

  await client.relay(task.id, { statusUpdate: { taskId: task.taskId, status: { state: "TASK_STATE_WORKING" } } });
  await client.relay(task.id, JSON.stringify({ kind: "task", id: task.taskId, status: { state: "working" } }));
  assert.equal((await client.renew(task.id, { for: "3h", reason: "still wanted" })).renewals, 1);
  assert.equal((await client.reapply(task.id, { policy: "brief" })).policy, "brief");
  assert.equal((await client.release(task.id, { reason: "a+b c" })).outcome, "released");
  assert.equal((await client.task(task.id)).history.at(-1)?.reason, "a+b c");
  await assert.rejects(client.cancel(task.id), ConflictError);
});

test("a task's children are listed, and its tree is read", async () => {
  const { task: top } = await client.register({ agent: "quotes", taskId: "top" });
  const { task: middle } = await client.register({ agent: "quotes", taskId: "middle", parent: { agent: "quotes", taskId: "top" } });
  const { task: bottom } = await client.register({ agent: "quotes", taskId: "bottom", parent: { agent: url, taskId: "middle" } });
  assert.deepEqual(bottom.parent, { agent: "quotes", taskId: "middle", id: middle.id });
  await assert.rejects(client.register({ agent: "quotes", taskId: "bottom", parent: middle.parent }), { name: "ConflictError", field: "parent" });

  const children = [];
  for await (const { id } of client.tasks({ parent: top.id })) children.push(id);
  assert.deepEqual(children, [middle.id]);
  const { ancestors, descendants, following } = await client.tree(middle.id);
  assert.deepEqual([ancestors.map(({ id }) => id), descendants.map(({ id }) => id), following], [[top.id], [bottom.id], 1]);
});

test("tasks are summarized, and their clocks are read", async () => {
  const common = { agent: "quotes", policy: "fresh", labels: { test: "summary" } };
  const { task: later } = await client.register({ ...common, taskId: "later", ttl: "2h" });
  const { task: sooner } = await client.register({ ...common, taskId: "sooner", ttl: "1h" });
  const { matches, tasks } = await client.summary({ label: ["test=summary"], limit: 1, offset: 0 });
  assert.deepEqual([matches, tasks.map(({ id }) => id)], [2, [sooner.id]]);
  assert.equal((await client.summary({ label: ["test=summary"], offset: 1 })).tasks[0]?.id, later.id);

  const ttl = (await client.clocks(sooner.id)).clocks.find(({ clock }) => clock === "ttl");
  assert.deepEqual([ttl?.limitMs, ttl?.steps.at(-1)?.at], [3_600_000, sooner.cancelAt]);
  assert.equal((await client.clocks(sooner.id, { policy: "durable" })).cancelAt, undefined);
});

test("a retry does not undo a release made after a lost reply", async () => {
  let lost = false;
  const flaky = new Client({
    api: useby.api,
    token: "a-token-for-the-tests",
    async fetch(url, init) {
      const response = await fetch(url, init);
      if (lost) return response;
      lost = true;
      await client.release(((await response.json()) as { id: string }).id);
      throw new Error("the reply was lost");
    },
  });
  const { task, created } = await flaky.register({ agent: "quotes", taskId: "lost" });
  assert.deepEqual([created, task.outcome], [false, "released"]);
});

test("a batch is registered and listed, and a task is cancelled", async () => {
  const results = await client.registerBatch(["1", "", "2"].map((taskId) => ({ agent: "quotes", taskId, contextId: "batch" })));
  assert.deepEqual(
    results.map(({ status }) => status),
    [201, 422, 201],
  );
  const listed = [];
  for await (const task of client.tasks({ contextId: "batch" })) listed.push(task.taskId);
  assert.deepEqual(listed.sort(), ["1", "2"]);
  assert.equal((await client.cancel(String(results[0]?.task?.id), { reason: "not needed" })).phase, "canceling");
});

test("filters find the tasks that will be cancelled, need attention or have closed", { timeout: 120_000 }, async () => {
  const labels = { test: "filters" };
  const register = async (taskId: string, fields: Partial<Registration>) =>
    (await client.register({ agent: "quotes", taskId, labels, ...fields })).task;
  const found = async (filter: TaskFilter) => {
    const ids = [];
    for await (const task of client.tasks({ label: ["test=filters"], ...filter })) ids.push(task.taskId);
    return ids.sort();
  };
  const soon = await register("soon", { ttl: "30m", labels: { ...labels, note: "a=b, c&é" }, referenceTaskIds: ["r 1"] });
  const warned = await register("warned", { policy: "warned", createdAt: new Date(Date.now() - 120_000).toISOString() });
  await client.release((await register("closed", {})).id);
  while (!(await client.task(warned.id)).attention) await setTimeout(20);

  assert.equal(soon.cancelAt, soon.usefulBy);
  assert.deepEqual(await found({ open: true }), ["soon", "warned"]);
  assert.deepEqual(await found({ attention: true }), ["warned"]);
  assert.deepEqual(await found({ cancelWithin: "1h" }), ["soon"]);
  assert.deepEqual(await found({ closedWithin: "1h" }), ["closed"]);
  assert.deepEqual(await found({ label: ["test=filters", "note=a=b, c&é"] }), ["soon"]);
  assert.deepEqual(await found({ referenceTaskId: "r 1" }), ["soon"]);
});

test("a pause changes the sender's settings", async () => {
  const settings = () => client.senderSettings({ agent: "quotes", policy: "brief" });
  assert.equal((await client.pause("quotes", { reason: "an incident" })).paused, true);
  assert.equal((await client.agents()).find(({ name }) => name === "quotes")?.reason, "an incident");
  assert.equal((await settings()).mayStamp, false);
  assert.equal((await client.resume("quotes")).paused, false);
  const { mayStamp, ttl } = await settings();
  assert.deepEqual([mayStamp, ttl, client.clockLag], [true, "1h", 0]);
});

test("only the public routes answer a stranger", async () => {
  const stranger = new Client({ api: useby.api, token: "another-token" });
  await stranger.health();
  assert.equal((await stranger.publishedPolicies())[0]?.name, "brief");
  await assert.rejects(stranger.policies(), DeniedError);
  assert.ok((await client.policies()).some(({ name }) => name === "default"));
});

test("errors name their status and field", async () => {
  await assert.rejects(client.register({ agent: "quotes", taskId: "t", ttl: "90" }), { name: "InvalidError", status: 422, field: "ttl" });
  await assert.rejects(client.findTask({ agent: "quotes", taskId: "unknown" }), NotFoundError);
});

test("useby's own webhook is verified", async () => {
  const delivery = once(hook, "request");
  const { task } = await client.register({ agent: "hooked", taskId: "announced" });
  const [request, response] = await delivery;
  const body = await buffer(request);
  response.end();
  const notification = verifyWebhook(body, request.headers, KEY);
  assert.deepEqual([notification.type, notification.task.id], ["registered", task.id]);
});
