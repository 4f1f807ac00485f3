// How a delegated task gets its parent. The suite in e2e/senders tests what every transport does with a message's own.
import assert from "node:assert/strict";
import { AsyncResource } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { after, describe, test } from "node:test";
import {
  Client,
  currentDeadline,
  currentParent,
  EXTENSION_URI,
  type FetchOptions,
  messageWithParent,
  type Parent,
  usebyFetch,
  withDeadline,
  withParent,
} from "../src/index.js";
import { mocked, reply } from "./support/mock.js";
import { type Job, sdk0, sdk1 } from "./support/sdks.js";
import { startUseby } from "./support/useby.js";

const AGENT = "http://127.0.0.1:1/a2a";
const PARENT = { agent: "planner", taskId: "7f3c" };
const OPTIONS = { agent: "planner", onError: assert.ifError };
const LATER = new Date(Date.now() + 3_600_000);

// Nothing listens on port 1, so every task stays as it was registered.
const useby = await startUseby({ agents: { quotes: { url: AGENT }, planner: { url: `${AGENT}/planner` } } });
after(useby.stop);
const client = new Client({ api: useby.api });

const naming = (parent: unknown) => ({ [EXTENSION_URI]: { parent } });
const cancel = async () => {};

/** Returns a transport to an agent that completes each task at once. */
function connect(options: Partial<FetchOptions> = {}) {
  const [sent, errors] = [[] as { metadata?: object }[], [] as string[]];
  const send = usebyFetch({
    agent: "quotes",
    client,
    onError: (error) => errors.push(error.message),
    async fetch(_, init) {
      if (init?.method === "GET") return new Response(null, { status: 404 });
      const { message } = JSON.parse(String(init?.body)).params;
      sent.push(message);
      return Response.json({ result: { task: { id: message.taskId ?? message.messageId, status: { state: "completed" } } } });
    },
    ...options,
  });
  /** Sends a message, and returns useby's record of its task. */
  async function delegate(fields: { metadata?: object; taskId?: string } = {}) {
    const message = { messageId: randomUUID(), ...fields };
    await send(AGENT, { method: "POST", body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "SendMessage", params: { message } }) });
    return (options.client ?? client).findTask({ agent: "quotes", taskId: message.taskId ?? message.messageId });
  }
  return { delegate, sent, errors };
}

for (const sdk of [sdk0, sdk1]) {
  describe(sdk.name, () => {
    test("concurrent tasks that share a transport are each the parent of their own children", async () => {
      let shared: ReturnType<typeof connect> | undefined;
      const [parents, events] = [new Map<string, string | undefined>(), new EventEmitter()];
      const bothBegan = once(events, "began");
      async function work(job: Job) {
        job.begin();
        if (shared) events.emit("began");
        shared ??= connect();
        await bothBegan;
        parents.set(job.taskId, (await shared.delegate()).parent?.taskId);
        job.set("completed");
      }
      const agent = sdk.start({ work, cancel }, OPTIONS);
      for (const { id } of await Promise.all([agent.send(), agent.send()])) assert.equal(parents.get(id), id);
      assert.equal((await shared?.delegate())?.parent, undefined);
      assert.deepEqual(shared?.errors, []);
    });

    for (const name of ["planner", undefined]) {
      test(`a forwarded message does not pass on its parent, when the wrapper's agent is ${name}`, async () => {
        const { delegate, sent } = connect();
        let parent: Parent | undefined;
        async function work(job: Job) {
          job.begin();
          ({ parent } = await delegate({ metadata: job.metadata }));
          job.set("completed");
        }
        const agent = sdk.start({ work, cancel }, { ...OPTIONS, agent: name });
        const { id } = await withParent(PARENT, () => agent.send({ ...naming(PARENT), other: 1 }));
        assert.deepEqual([parent?.taskId, sent[0]?.metadata], [name && id, { other: 1 }]);
      });
    }

    test("a follow-up's work has the task as its parent, and a worker from before has none", async () => {
      const [seen, events] = [[] as (Parent | undefined)[], new EventEmitter()];
      let worker: Promise<Parent | undefined> | undefined;
      async function work(job: Job) {
        job.begin();
        if (!worker) {
          worker = once(events, "job").then(currentParent);
          return job.set("input-required");
        }
        events.emit("job");
        seen.push(await worker, currentParent());
        job.set("completed");
        seen.push(currentParent());
      }
      const agent = sdk.start({ work, cancel }, OPTIONS);
      const { id } = await agent.send();
      await agent.send(naming(PARENT), id);
      assert.deepEqual(seen, [undefined, { agent: "planner", taskId: id }, undefined]);
    });

    test("a follow-up that returns leaves the first call its parent and its deadline", async () => {
      const [seen, events] = [[] as unknown[], new EventEmitter()];
      const look = () => seen.push([currentParent()?.taskId, currentDeadline()]);
      let first = true;
      async function work(job: Job) {
        job.begin();
        job.set("working");
        // SDK 1.x closes the bus by itself.
        if (!first) return sdk === sdk0 ? job.finished() : undefined;
        first = false;
        events.emit("began", job.taskId);
        await once(events, "answered");
        look();
        job.set("failed");
        look();
        events.emit("ended");
      }
      const agent = sdk.start({ work, cancel }, OPTIONS);
      const [began, ended] = [once(events, "began"), once(events, "ended")];
      const sent = agent.send({ [EXTENSION_URI]: { usefulBy: LATER.toISOString() } });
      const [id] = await began;
      await new Promise(setImmediate);
      await agent.send(undefined, id);
      events.emit("answered");
      await Promise.all([ended, sent]);
      assert.deepEqual(seen, [[id, LATER], [undefined, undefined]]);
    });

    test("work that goes on after execute returns has the parent until the bus is closed", async () => {
      const seen: boolean[] = [];
      const events = new EventEmitter();
      async function goOn(job: Job) {
        await new Promise(setImmediate);
        seen.push(currentParent() !== undefined);
        job.finished();
        seen.push(currentParent() !== undefined);
        events.emit("ended");
      }
      async function work(job: Job) {
        job.begin();
        void goOn(job);
      }
      await Promise.all([once(events, "ended"), sdk.start({ work, cancel }, OPTIONS).stream()]);
      assert.deepEqual(seen, [sdk === sdk0, false]);
    });

    for (const bound of [true, false]) {
      test(`a job that waits in a shared limiter has ${bound ? "its own task as its parent if it is bound" : "the task before it as its parent"}`, async () => {
        const [{ delegate }, events] = [connect(), new EventEmitter()];
        const [ids, parents, waiting] = [[] as string[], [] as (string | undefined)[], [] as (() => Promise<void>)[]];
        async function work(job: Job) {
          job.begin();
          const send = async () => void parents.push((await delegate()).parent?.taskId);
          waiting.push(bound ? AsyncResource.bind(send) : send);
          if (ids.push(job.taskId) === 1) {
            // The task that holds the limiter's one place starts the next job too.
            await once(events, "queued");
            for (const next of waiting) await next();
            events.emit("drained");
          } else {
            events.emit("queued");
            await once(events, "drained");
          }
          job.set("completed");
        }
        const agent = sdk.start({ work, cancel }, OPTIONS);
        await Promise.all([agent.send(), agent.send()]);
        assert.deepEqual(parents, bound ? ids : [ids[0], ids[0]]);
      });
    }

    test("clean-up after a cancel has no parent, wherever it runs", async () => {
      const [seen, events] = [[] as (string | undefined)[], new EventEmitter()];
      const look = () => seen.push(currentParent()?.taskId);
      async function work(job: Job) {
        job.begin();
        look();
        job.signal.addEventListener("abort", look);
        events.emit("began", job.taskId);
        await once(events, "stop");
        look();
        events.emit("stopped");
      }
      async function stopWork() {
        look();
        events.emit("stop");
        await once(events, "stopped");
      }
      const agent = sdk.start({ work, cancel: stopWork }, OPTIONS);
      const began = once(events, "began");
      const stream = agent.stream();
      const [id] = await began;
      // The SDK stores the task in promises that have settled by the next turn of the event loop.
      await new Promise(setImmediate);
      await agent.cancel(id);
      await stream;
      assert.deepEqual(seen, [id, undefined, undefined, undefined]);
    });
  });
}

test("the parent has the request's tenant", async () => {
  let parent: Parent | undefined;
  async function work(job: Job) {
    job.begin();
    ({ parent } = await connect().delegate());
    job.set("completed");
  }
  const { id } = await sdk1.start({ work, cancel }, OPTIONS, "north").send();
  assert.deepEqual([parent?.agent, parent?.taskId, parent?.tenant], ["planner", id, "north"]);
});

test("dropping the deadline drops the parent, and other changes leave the other value", () => {
  const both = () => [currentDeadline(), currentParent()];
  const inTask = (work: () => unknown) => withParent(PARENT, () => withDeadline(LATER, work));
  assert.deepEqual(inTask(both), [LATER, PARENT]);
  assert.deepEqual(inTask(() => withDeadline(undefined, both)), [undefined, undefined]);
  assert.deepEqual(inTask(() => withParent(undefined, both)), [LATER, undefined]);
});

test("a message's own parent wins, and the agent is not sent it", async () => {
  const { delegate, sent, errors } = connect();
  const metadata = { [EXTENSION_URI]: { usefulBy: LATER.toISOString(), parent: { ...PARENT, taskId: "own" } } };
  const task = await withParent(PARENT, () => delegate({ metadata }));
  assert.deepEqual([task.parent?.taskId, sent[0]?.metadata, errors], ["own", { [EXTENSION_URI]: { usefulBy: LATER.toISOString() } }, []]);
});

test("a follow-up links nothing", async () => {
  const { delegate, sent } = connect();
  const { taskId } = await delegate();
  const task = await withParent(PARENT, () => delegate({ taskId, metadata: naming(PARENT) }));
  assert.deepEqual([task.parent, sent[1]?.metadata], [undefined, {}]);
});

test("a task that useby already has is reported unless it has the same parent", async () => {
  const sent = { ...PARENT, tenant: "north" };
  const cases: [Parent, Parent | undefined, number][] = [
    [sent, undefined, 1],
    [sent, { ...sent, taskId: "other" }, 1],
    [sent, { ...sent, agent: "quotes" }, 1],
    [sent, PARENT, 1],
    [sent, sent, 0],
    [{ ...PARENT, agent: `${AGENT}/planner` }, sent, 0],
  ];
  for (const [given, parent, reports] of cases) {
    const mock = mocked([reply(200, { mayStamp: true }), reply(200, { phase: "watching", parent })]);
    const { delegate, errors } = connect({ client: mock.client });
    await withParent(given, delegate);
    assert.deepEqual(errors.map((error) => error.includes("did not give it this parent")), Array(reports).fill(true));
  }
});

test("a malformed parent is reported, and the inherited one does not replace it", async () => {
  const wrong = [{ agent: "" }, { taskId: 7 }, { taskId: "\ud800" }, { taskId: "x".repeat(513) }, { tenant: 0 }];
  for (const parent of ["7f3c", [], {}, ...wrong.map((fields) => ({ ...PARENT, ...fields }))]) {
    const { delegate, sent, errors } = connect();
    const task = await withParent(PARENT, () => delegate({ metadata: naming(parent) }));
    assert.deepEqual([task.parent, sent[0]?.metadata], [undefined, {}]);
    assert.match(errors.join(), /^ignored a parent/);
  }
});

test("a parent that useby refuses does not cost the task its deadline, and onError has no parent", async () => {
  const reports: [string, Parent | undefined][] = [];
  const { delegate } = connect({ ttl: "1h", onError: (error) => reports.push([error.message.slice(0, 24), currentParent()]) });
  const task = await withParent({ ...PARENT, agent: "unknown" }, delegate);
  assert.deepEqual([task.parent, Boolean(task.usefulBy), reports], [undefined, true, [["useby refused the parent", undefined]]]);
});

test("a parent that the caller may not use is left out, and so is a deadline that is refused next", async () => {
  const refused = (status: number, field: string) => reply(status, { detail: "no", field });
  const mock = mocked([reply(200, { mayStamp: true }), refused(403, "parent.agent"), refused(422, "usefulBy"), reply(201, { phase: "watching" })]);
  const { delegate, errors } = connect({ client: mock.client, ttl: "1h" });
  await withParent(PARENT, delegate);
  const bodies = mock.requests.flatMap(({ body }) => (body ? [[body.parent, "usefulBy" in body]] : []));
  assert.deepEqual([bodies, errors.length], [[[PARENT, true], [undefined, true], [undefined, false]], 2]);
});

test("a sender behind the proxy can name the parent in a copy of a message that starts a task", () => {
  const message = { messageId: "m", metadata: { other: 1, [EXTENSION_URI]: { usefulBy: "then" } } };
  withParent(PARENT, () => {
    assert.deepEqual(messageWithParent(message), { messageId: "m", metadata: { other: 1, [EXTENSION_URI]: { usefulBy: "then", parent: PARENT } } });
    assert.deepEqual(messageWithParent({}), { metadata: naming(PARENT) });
    for (const same of [{ taskId: "t" }, { metadata: naming({ ...PARENT, taskId: "own" }) }]) assert.equal(messageWithParent(same), same);
  });
  assert.deepEqual(messageWithParent(message).metadata[EXTENSION_URI], { usefulBy: "then" });
});
