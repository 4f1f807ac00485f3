import type { Parent, Task } from "../api.js";
import { encode, isObject } from "./document.js";

const MAX_ID_BYTES = 512;
const MAX_URL_BYTES = 2048;

/**
 * Decides which parent a new task gets. If the message's own is malformed it gets none, because
 * its sender did not mean the inherited one.
 */
export function chooseParent(own: unknown, inherited: Parent | undefined, report: (error: Error) => void): Parent | undefined {
  // Until it is encoded, a number may be held as text.
  const given: unknown = isObject(own) ? JSON.parse(encode(own)) : (own ?? inherited);
  if (given === undefined) return undefined;
  const { agent, taskId, tenant } = Object(given);
  if (isId(agent, MAX_URL_BYTES) && isId(taskId) && ((tenant ?? "") === "" || isId(tenant))) {
    return { agent, taskId, tenant: tenant || undefined };
  }
  report(new Error('ignored a parent that is not of the form {"agent": "quotes", "taskId": "7f3c"}'));
  return undefined;
}

/**
 * Says whether a task has the parent that a registration gave. useby shows a name for a url, and
 * the agent's own tenant for none, so those are not compared.
 */
export function hasParent({ parent }: Task, { agent, taskId, tenant }: Parent): boolean {
  return parent?.taskId === taskId && (!tenant || parent.tenant === tenant) && (agent.includes("/") || parent.agent === agent);
}

/** Says whether a value can go in a registration without making it fail. */
export function isId(value: unknown, maxBytes = MAX_ID_BYTES): value is string {
  return typeof value === "string" && value !== "" && Buffer.byteLength(value) <= maxBytes && !/\p{Surrogate}/u.test(value);
}
