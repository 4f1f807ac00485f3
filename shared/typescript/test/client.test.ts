import assert from "node:assert/strict";
import { createServer } from "node:http";
import { test } from "node:test";
import { Client, type Registration, type Task, type TaskFilter } from "../src/index.js";
import { fakeClock, START } from "./support/clock.js";
import { type Answer, broken, mocked, reply } from "./support/mock.js";
import { listen } from "./support/useby.js";

const at = (offset: number) => new Date(START + offset).toISOString();
const stored = { id: "id", phase: "watching", policy: "fresh", createdAt: at(0), usefulBy: at(90_000) };
const ok = reply(200, stored);
const hangs: Answer = () => new Promise(() => {});

test("only a temporary failure is retried, and each error is of one kind", async (t) => {
  const clock = fakeClock(t);
  const problem = (status: number) => reply(status, { detail: "why" });
  const cases: [Answer, string, number][] = [
    ...[400, 413, 415, 422].map((status): [Answer, string, number] => [problem(status), "InvalidError", 1]),
    ...[429, 500, 502, 503, 504].map((status): [Answer, string, number] => [reply(status), "UnavailableError", 4]),
    [problem(401), "DeniedError", 1],
    [problem(404), "NotFoundError", 1],
    [problem(409), "ConflictError", 1],
    [problem(501), "UnavailableError", 1],
    [reply(404, { message: "Not Found" }), "UsebyError", 1],
    [reply(200, { hello: "world" }), "UsebyError", 1],
    [() => new Response("<html>"), "UsebyError", 1],
    [reply(429, {}, { "retry-after": "31" }), "UnavailableError", 1],
    [broken("ECONNRESET"), "UnavailableError", 4],
    [broken("DEPTH_ZERO_SELF_SIGNED_CERT"), "UsebyError", 1],
    [hangs, "UnavailableError", 4],
  ];
  for (const [answer, name, attempts] of cases) {
    const { client, requests } = mocked([answer]);
    await assert.rejects(clock.run(client.task("id")), { name });
    assert.equal(requests.length, attempts, name);
  }
});

test("a retry waits for Retry-After, as seconds or as a date", async (t) => {
  const date = new Date(START + 20_000).toUTCString();
  const { client, requests } = mocked([reply(429, {}, { "retry-after": "7" }), reply(503, {}, { "retry-after": date }), ok]);
  await fakeClock(t).run(client.task("id"));
  assert.deepEqual(
    requests.map((request) => Math.floor((request.at - START) / 1000)),
    [0, 7, 20],
  );
});

test("a signal ends a backoff, a request and a wait for a token", async (t) => {
  const clock = fakeClock(t);
  for (const { client } of [mocked([reply(503)]), mocked([hangs]), mocked([ok], { token: () => new Promise(() => {}) })]) {
    const controller = new AbortController();
    const call = client.task("id", { signal: controller.signal });
    await clock.advance(0);
    controller.abort(new Error("enough"));
    await assert.rejects(call, /enough/);
  }
});

test("a redirect is not followed", async (t) => {
  const paths: unknown[] = [];
  const server = createServer((request, response) => {
    paths.push(request.url);
    response.writeHead(307, { location: "/elsewhere" }).end();
  });
  t.after(() => server.close());
  await assert.rejects(new Client({ api: await listen(server) }).task("id"), { status: 307, message: /check that this is the address/ });
  assert.deepEqual(paths, ["/v1/tasks/id"]);
});

test("a registration is retried with once only if an attempt may have been stored", async (t) => {
  const { client, requests } = mocked([broken("ECONNREFUSED"), reply(429), broken("ECONNRESET"), reply(201, stored)]);
  const { created } = await fakeClock(t).run(client.register({ agent: "a", taskId: "t" }));
  assert.equal(created, true);
  assert.deepEqual(
    requests.map(({ body }) => body?.once),
    [undefined, undefined, undefined, true],
  );
});

const reapplied = { id: "e", at: at(0), type: "reapplied", reason: "from other@1 to fresh@2" };
const retried: Record<string, [Partial<Registration>, Partial<Task>, conflict?: { field?: string }]> = {
  "the same registration": [{ policy: "fresh", ttl: "1m30s" }, {}],
  "the same time in another zone": [{ usefulBy: "2030-01-02T16:05:35.0004+01:00" }, {}],
  "a release during the call": [{ ttl: "1h" }, { outcome: "released", closedAt: at(1) }],
  "a release before the call": [{}, { outcome: "released", closedAt: at(-1) }, {}],
  "a release before a call with once": [{ once: true }, { outcome: "released", closedAt: at(-1) }],
  "another policy": [{ policy: "other" }, {}, { field: "policy" }],
  "a policy that was reapplied": [{ policy: "other" }, { history: [reapplied] }],
  "an adopted task": [{ policy: "other" }, { adopted: true }],
  "another ttl": [{ ttl: "1h" }, {}, { field: "ttl" }],
  "another time": [{ usefulBy: at(90_001) }, {}, { field: "usefulBy" }],
  "no deadline": [{ ttl: "90s" }, { usefulBy: undefined }, { field: "ttl" }],
  "the same parent under its agent's name": [{ parent: { agent: "http://p", taskId: "1" } }, { parent: { agent: "p", taskId: "1" } }],
  "a parent that it left out": [{}, { parent: { agent: "p", taskId: "1" } }],
  "another parent": [{ parent: { agent: "p", taskId: "2" } }, { parent: { agent: "p", taskId: "1" } }, { field: "parent" }],
  "no parent": [{ parent: { agent: "p", taskId: "1" } }, {}, { field: "parent" }],
};
for (const [name, [asked, found, conflict]] of Object.entries(retried)) {
  test(`a retried registration finds ${name}`, async (t) => {
    const registration = { agent: "a", taskId: "t", ...asked };
    const task = { ...stored, ...found };
    const clock = fakeClock(t);
    const single = mocked([reply(503), reply(200, task)]).client.register(registration);
    const batch = mocked([reply(503), reply(200, { results: [{ status: 200, task }] })]);
    const results = batch.client.registerBatch([registration]);
    await clock.run(Promise.allSettled([single, results]));

    if (conflict) await assert.rejects(single, { name: "ConflictError", status: 409, field: conflict.field });
    else assert.deepEqual(await single, { task, created: false });
    const [result] = await results;
    assert.deepEqual([result?.status, result?.error?.field], [conflict ? 409 : 200, conflict?.field]);
    assert.deepEqual(batch.requests[1]?.body, { tasks: [{ ...registration, once: true }] });
  });
}

test("a cancel whose reply was lost succeeds, unless the task ended another way", async (t) => {
  const clock = fakeClock(t);
  const cancel = (outcome: string) =>
    clock.run(mocked([broken("ECONNRESET"), reply(409, { detail: "closed" }), reply(200, { ...stored, outcome })]).client.cancel("id"));
  assert.equal((await cancel("canceled")).outcome, "canceled");
  await assert.rejects(cancel("finished"), { name: "ConflictError" });
});

test("a list goes on past empty pages, and does not loop on one", async () => {
  const page = (tasks: unknown, nextCursor: string) => reply(200, { tasks, nextCursor });
  const { client, requests } = mocked([page([], "a"), page(null, "b"), page([stored], "c")]);
  const tasks = client.tasks({ agent: "a b" });
  assert.deepEqual((await tasks.next()).value, stored);
  await assert.rejects(tasks.next(), /same page twice/);
  assert.match(String(requests[1]?.url), /\?agent=a%20b&limit=1000&cursor=a$/);
});

test("an empty or false filter is not sent, as it would select every task", async () => {
  const { client, requests } = mocked([ok]);
  for (const filter of [{ agent: "" }, { cancelWithin: "" }, { label: [] }, { label: ["a=b", ""] }, { attention: false }]) {
    await assert.rejects(client.tasks(filter as TaskFilter).next(), { name: "InvalidError" });
  }
  assert.equal(requests.length, 0);
});

test("an id cannot reach another route, or become another id", async () => {
  const { client, requests } = mocked([ok]);
  for (const id of ["", ".", "..", "\ud800"]) await assert.rejects(client.cancel(id), { name: "InvalidError" });
  await assert.rejects(client.register({ agent: "a", taskId: "t\ud800" }), { name: "InvalidError" });
  await client.task("../a/cancel?😀");
  assert.deepEqual(
    requests.map(({ url }) => new URL(url).pathname),
    ["/v1/tasks/..%2Fa%2Fcancel%3F%F0%9F%98%80"],
  );
});

test("clockLag follows the latest successful reply, and is never negative", async (t) => {
  fakeClock(t);
  const dated = (status: number, offset: number) => reply(status, stored, { date: new Date(START + offset).toUTCString() });
  const { client } = mocked([dated(200, 60_000), dated(409, 90_000), dated(200, -60_000), ok]);
  for (const want of [60_000, 60_000, 0, 0]) {
    await Promise.allSettled([client.task("id")]);
    assert.equal(client.clockLag, want);
  }
});
