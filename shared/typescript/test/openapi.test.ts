import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import type { Client } from "../src/index.js";
import { mocked, reply } from "./support/mock.js";
import { repository } from "./support/useby.js";

test("the types are those of docs/openapi.json", () => {
  const { status, stderr } = spawnSync(process.execPath, [join(repository, "shared/typescript/tools/generate.js"), "--check"]);
  assert.equal(status, 0, String(stderr));
});

test("the methods call every route of docs/openapi.json, with its parameters", async () => {
  const anything = { phase: "watching", following: 0, matches: 0, clocks: [], tasks: [], results: [], agents: [], policies: [], paused: true, mayStamp: true, status: "ok" };
  const { client, requests } = mocked([reply(200, anything)]);
  const calls: Record<Exclude<keyof Client, "clockLag">, () => Promise<unknown>> = {
    register: () => client.register({ agent: "a", taskId: "t" }),
    registerBatch: () => client.registerBatch([]),
    task: () => client.task("{id}"),
    findTask: () => client.findTask({ agent: "a", taskId: "t", tenant: "n" }),
    tree: () => client.tree("{id}"),
    tasks: () => client.tasks().next(),
    summary: () => client.summary(),
    clocks: () => client.clocks("{id}", { policy: "p" }),
    renew: () => client.renew("{id}", { for: "1h", reason: "r" }),
    cancel: () => client.cancel("{id}"),
    reapply: () => client.reapply("{id}"),
    release: () => client.release("{id}", { reason: "r" }),
    relay: () => client.relay("{id}", {}),
    agents: () => client.agents(),
    pause: () => client.pause("{name}"),
    resume: () => client.resume("{name}"),
    senderSettings: () => client.senderSettings({ agent: "a", policy: "p" }),
    policies: () => client.policies(),
    publishedPolicies: () => client.publishedPolicies(),
    health: () => client.health(),
  };
  for (const call of Object.values(calls)) await call();

  // The filters of a list and a summary are TaskFilter's, which is generated.
  const describe = (route: string, names: string[]) => (["GET /v1/tasks", "GET /v1/summary"].includes(route) ? route : `${route} ${names.sort()}`);
  const called = requests.map(({ method, url }) => {
    const { pathname, searchParams } = new URL(url);
    return describe(`${method} ${decodeURIComponent(pathname)}`, [...searchParams.keys()]);
  });

  type Paths = Record<string, Record<string, { parameters?: { name: string; in: string }[] }>>;
  const paths: Paths = JSON.parse(readFileSync(join(repository, "docs/openapi.json"), "utf8")).paths;
  const documented = Object.entries(paths)
    // Only agents push, and the document is for tools.
    .filter(([path]) => path !== "/v1/push/{id}" && path !== "/openapi.json")
    .flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, { parameters = [] }]) =>
        describe(`${method.toUpperCase()} ${path}`, parameters.filter((p) => p.in === "query").map((p) => p.name)),
      ),
    );
  assert.deepEqual(called.sort(), documented.sort());
});
