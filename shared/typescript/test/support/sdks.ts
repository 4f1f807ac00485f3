// Puts both real SDKs behind one interface. No cast is used on the wrappers, so compiling
// this file proves that they fit each SDK.
import { randomUUID } from "node:crypto";
import type * as v0 from "sdk-0.3";
import * as server0 from "sdk-0.3/server";
import * as v1 from "sdk-1";
import { TaskNotCancelableError } from "sdk-1/errors";
import * as server1 from "sdk-1/server";
import { type ReceiverOptions, wrapExecutor, wrapRequestHandler } from "../../src/index.js";

type Metadata = Record<string, unknown> | undefined;
type State = v0.TaskState;

/** One call of execute, as the executor sees it. */
export interface Job {
  taskId: string;
  signal: AbortSignal;
  /** The metadata of the message. */
  metadata: Metadata;
  begin(): void;
  set(state: State, metadata?: Metadata): void;
  finished(): void;
}

export interface Behaviour {
  work(job: Job): Promise<void>;
  cancel(): Promise<void>;
}

export interface Seen {
  id: string;
  state: string;
  text: string | undefined;
  metadata: Metadata;
}

export interface Agent {
  send(metadata?: Metadata, taskId?: string): Promise<Seen>;
  /** Returns the kinds of a stream's events. */
  stream(metadata?: Metadata, taskId?: string): Promise<string[]>;
  get(id: string): Promise<Seen>;
  cancel(id: string, metadata?: Metadata): Promise<Seen>;
}

export interface Sdk {
  name: string;
  refusal(): Error;
  /** Only 1.x has tenants. */
  start(behaviour: Behaviour, options: ReceiverOptions, tenant?: string): Agent;
}

const card = {
  name: "quotes",
  description: "",
  version: "1",
  capabilities: { streaming: true },
  defaultInputModes: [],
  defaultOutputModes: [],
  skills: [],
};

export const sdk0: Sdk = {
  name: "SDK 0.3",
  refusal: () => server0.A2AError.taskNotCancelable("busy"),
  start({ work, cancel }, options) {
    const executor = {
      execute({ taskId, contextId, task, userMessage }: server0.RequestContext, bus: server0.ExecutionEventBus, signal: AbortSignal) {
        return work({
          taskId,
          signal,
          metadata: userMessage.metadata,
          begin: () => bus.publish(task ?? { kind: "task", id: taskId, contextId, status: { state: "submitted" } }),
          set: (state, metadata) => bus.publish({ kind: "status-update", taskId, contextId, status: { state }, final: state !== "working", metadata }),
          finished: () => bus.finished(),
        });
      },
      cancelTask: cancel,
    };
    const handler: server0.A2ARequestHandler = wrapRequestHandler(
      new server0.DefaultRequestHandler({ ...card, url: "", protocolVersion: "0.3.0" }, new server0.InMemoryTaskStore(), wrapExecutor(executor, options)),
    );
    const request = (metadata: Metadata, taskId?: string): v0.MessageSendParams => ({
      message: { kind: "message", role: "user", messageId: randomUUID(), parts: [], metadata, taskId },
    });
    function see(task: v0.Task | v0.Message): Seen {
      if (task.kind !== "task") throw new Error("the reply is not a task");
      const part = task.status.message?.parts[0];
      return { id: task.id, state: task.status.state, text: part?.kind === "text" ? part.text : undefined, metadata: task.metadata };
    }
    return {
      send: async (metadata, taskId) => see(await handler.sendMessage(request(metadata, taskId))),
      async stream(metadata, taskId) {
        const kinds = [];
        for await (const { kind } of handler.sendMessageStream(request(metadata, taskId))) kinds.push(kind.replace("-u", "U"));
        return kinds;
      },
      get: async (id) => see(await handler.getTask({ id })),
      cancel: async (id, metadata) => see(await handler.cancelTask({ id, metadata })),
    };
  },
};

export const sdk1: Sdk = {
  name: "SDK 1",
  refusal: () => new TaskNotCancelableError("busy"),
  start({ work, cancel }, options, tenant) {
    const status = (state: State) => ({ state: `TASK_STATE_${state.toUpperCase().replace("-", "_")}` });
    const inner = new server1.DefaultRequestHandler(
      v1.AgentCard.fromJSON(card),
      new server1.InMemoryTaskStore(),
      wrapExecutor(
        {
          execute({ taskId, contextId, task, userMessage }, bus, signal) {
            const update = (state: State, metadata: Metadata) => v1.TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status: status(state), metadata });
            return work({
              taskId,
              signal,
              metadata: userMessage.metadata,
              begin: () => bus.publish(server1.AgentEvent.task(task ?? v1.Task.fromJSON({ id: taskId, contextId, status: status("submitted") }))),
              set: (state, metadata) => bus.publish(server1.AgentEvent.statusUpdate(update(state, metadata))),
              finished: () => bus.finished(),
            });
          },
          cancelTask: cancel,
        },
        options,
      ),
    );
    const handler: server1.A2ARequestHandler = wrapRequestHandler(inner);
    const context = new server1.ServerCallContext({ tenant });
    const request = (metadata: Metadata, taskId?: string) =>
      v1.SendMessageRequest.fromJSON({ message: { role: "ROLE_USER", messageId: randomUUID(), metadata, taskId } });
    function see(reply: v1.Task | v1.Message): Seen {
      if (!("status" in reply)) throw new Error("the reply is not a task");
      // The round trip shows that what the wrapper wrote can go on the wire.
      const task = v1.Task.fromJSON(v1.Task.toJSON(reply));
      const state = v1.taskStateToJSON(task.status?.state ?? 0).replace("TASK_STATE_", "").toLowerCase().replace("_", "-");
      return { id: task.id, state, text: task.status?.message?.parts[0]?.content?.value, metadata: task.metadata };
    }
    return {
      send: async (metadata, taskId) => see(await handler.sendMessage(request(metadata, taskId), context)),
      async stream(metadata, taskId) {
        const kinds = [];
        for await (const { payload } of handler.sendMessageStream(request(metadata, taskId), context)) kinds.push(String(payload?.$case));
        return kinds;
      },
      get: async (id) => see(await handler.getTask({ id, tenant: "" }, context)),
      cancel: async (id, metadata) => see(await handler.cancelTask({ id, tenant: "", metadata }, context)),
    };
  },
};
