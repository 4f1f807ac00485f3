// Sends an A2A agent a task with a use-by time, and has useby enforce it.
//
// AGENT is useby's name for the agent, and URL is where its card is found from.

import { randomUUID } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import { SendMessageRequest, TaskState, taskStateToJSON, type Task } from '@a2a-js/sdk';
import { ClientFactory, type Client } from '@a2a-js/sdk/client';

const EXTENSION = 'urn:useby:deadline:v1';
const ENDED = new Set<TaskState | undefined>([
  TaskState.TASK_STATE_COMPLETED,
  TaskState.TASK_STATE_FAILED,
  TaskState.TASK_STATE_CANCELED,
  TaskState.TASK_STATE_REJECTED,
]);

interface Registration {
  agent: string;
  taskId: string;
  contextId: string;
  usefulBy: string;
  once: boolean;
}

/** Reports a failure and goes on, since the agent already has the task. */
async function register(api: string, registration: Registration): Promise<void> {
  const token = process.env.USEBY_TOKEN;
  try {
    const reply = await fetch(`${api.replace(/\/$/, '')}/v1/tasks`, {
      method: 'POST',
      headers: { 'Content-Type': 'application/json', ...(token && { Authorization: `Bearer ${token}` }) },
      body: JSON.stringify(registration),
      signal: AbortSignal.timeout(5000),
    });
    if (!reply.ok) throw new Error(await reply.text());
    const task = (await reply.json()) as { id: string; phase: string; outcome?: string };
    console.log(task.phase === 'closed' ? `not watched: ${task.outcome}` : `registered ${task.id}`);
  } catch (error) {
    console.log('not registered:', String(error).trim());
  }
}

/** Returns the task once it ends, or nothing when this process's own timer runs out. */
async function wait(client: Client, task: Task, signal: AbortSignal): Promise<Task | undefined> {
  while (!ENDED.has(task.status?.state)) {
    try {
      await pause(250, undefined, { signal });
      task = await client.getTask({ id: task.id, tenant: '' }, { signal });
    } catch (error) {
      if (signal.aborted) return undefined;
      console.error('a look failed:', String(error));
    }
  }
  return task;
}

const [agent, url, seconds, text] = process.argv.slice(2);
const api = process.env.USEBY_API;
if (!api || !text || !(Number(seconds) > 0)) {
  console.error('usage: USEBY_API=URL node dist/send.js AGENT URL SECONDS TEXT');
  process.exit(2);
}

const client = await new ClientFactory().createFromUrl(url);
const ttl = Math.ceil(Number(seconds) * 1000);
const usefulBy = new Date(Date.now() + ttl).toISOString();
const timer = AbortSignal.timeout(ttl);
const reply = await client.sendMessage(
  SendMessageRequest.fromJSON({
    message: {
      messageId: randomUUID(),
      role: 'ROLE_USER',
      parts: [{ text }],
      extensions: [EXTENSION],
      metadata: { [EXTENSION]: { usefulBy } },
    },
    // A blocking call would give the task's id too late to register it.
    configuration: { returnImmediately: true },
  }),
  { serviceParameters: { 'A2A-Extensions': EXTENSION }, signal: AbortSignal.timeout(30_000) },
);

if ('messageId' in reply) {
  console.log('answered without a task');
} else {
  // With once, sending this again cannot undo a release.
  await register(api, { agent, taskId: reply.id, contextId: reply.contextId, usefulBy, once: true });
  // useby stops the work. What to do without its result is the sender's business.
  const status = (await wait(client, reply, timer))?.status;
  console.log(status ? `ended as ${taskStateToJSON(status.state)}` : 'out of time: falling back');
}
