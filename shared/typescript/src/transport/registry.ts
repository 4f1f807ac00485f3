import type { Parent, Registration, SenderSettings, Task } from "../api.js";
import type { Client } from "../client.js";
import { DeniedError, InvalidError, messageOf, NotFoundError, UsebyError } from "../errors.js";
import { Background, Cache, Pause } from "./background.js";
import type { Call } from "./call.js";
import { elements } from "./document.js";
import { type AgentEvent, STOPPED } from "./event.js";
import { hasParent, isId } from "./link.js";
import { Relay } from "./relay.js";
import type { Times } from "./times.js";

export const SETTINGS_LAST = 30_000;
// Ids beyond useby's limits are dropped. They are used only for look-up, so they should not make a registration fail.
const MAX_REFERENCES = 32;
// How far in the past a deadline can be before useby suspects a wrong time zone.
const MAX_TIME_ERROR = 300_000;
const MIN_RETRY_WAIT = 1000;
const MAX_RETRY_WAIT = 8000;
const RETRY_CONCURRENCY = 16;
// A registration is given up after a day, or if this many others are waiting.
const MAX_RETRY_AGE = 86_400_000;
const MAX_WAITING = 10_000;

/** A task has started, but useby may not have registered it, so its deadline may not be enforced. */
export class RegistrationError extends Error {
  override name = "RegistrationError";
  /** It is safe to send again, however much later. */
  readonly registration: Registration;
  /** If true, the transport keeps trying while the program runs, and reports the task again if it gives up. */
  readonly retrying: boolean;

  constructor(registration: Registration, cause: unknown, retrying: boolean) {
    const name = `task ${quote(registration.taskId)} of agent ${quote(registration.agent)}`;
    super(`${name} may not be registered: ${messageOf(cause)}${retrying ? "; retrying" : ""}`, { cause });
    [this.registration, this.retrying] = [registration, retrying];
  }
}

/** Holds useby's record of a call's task, once there is one. */
export interface Watched {
  task?: Task;
}

/** What was decided for a message that starts a task. */
export interface Started {
  times: Times;
  headers: Record<string, string>;
  parent: Parent | undefined;
}

interface Pending {
  registration: Registration;
  watched: Watched;
  since: number;
}

export interface RegistryOptions {
  client: Client;
  agent: string;
  policy: string | undefined;
  labels: Record<string, string>;
  timeout: number;
  report: (error: Error) => void;
}

/** A transport's calls to useby. None of them throws: a failure is reported, and the sender's call goes on. */
export class Registry {
  readonly options: RegistryOptions;
  readonly background = new Background();
  readonly relay = new Relay((task) => this.#relay(task), this.background);
  readonly #settings = new Cache<Partial<SenderSettings>>({});
  readonly #waiting: Pending[] = [];
  readonly #retryPause = new Pause();
  #retrying = false;

  constructor(options: RegistryOptions) {
    this.options = options;
  }

  /** The settings are empty if useby has never answered. */
  settings(): Promise<Partial<SenderSettings>> {
    const { client, agent, policy } = this.options;
    return this.#settings.get(async (old) => {
      try {
        return [await client.senderSettings({ agent, policy }, this.#bounded()), SETTINGS_LAST];
      } catch (error) {
        this.#failed(`could not read the policy of agent ${quote(agent)}`, error);
        // A useby that is too old to answer would refuse a registration that has a stamp.
        const tooOld = error instanceof UsebyError && error.status === 404;
        // Keep the settings that protect a task. Drop the ttl, which may have been raised since.
        return [{ ...old, ttl: undefined, mayStamp: tooOld ? false : old.mayStamp }, SETTINGS_LAST];
      }
    });
  }

  registration(call: Call, first: AgentEvent, { times, headers, parent }: Started): Registration {
    const iso = (time: number | undefined) => (time === undefined ? undefined : new Date(time).toISOString());
    const ahead = (times.usefulBy ?? Infinity) - times.sentAt;
    const { agent, policy, labels } = this.options;
    return {
      ...{ agent, policy, labels, headers, parent },
      taskId: first.taskId,
      contextId: isId(first.contextId) ? first.contextId : undefined,
      referenceTaskIds: elements(call.message, "referenceTaskIds", "reference_task_ids").filter((id) => isId(id)).slice(0, MAX_REFERENCES),
      tenant: call.tenant || undefined,
      usefulBy: iso(times.usefulBy),
      stamp: iso(times.stamp),
      // useby refuses a deadline that is not after the creation.
      createdAt: ahead > 0 ? iso(times.sentAt) : undefined,
      // An outage can outlast a deadline by any amount.
      allowPast: ahead > -MAX_TIME_ERROR,
      // An agent may answer a resent message, or one with only a contextId, with an old task.
      once: true,
    };
  }

  /** Makes the first attempt. Any others are made in the background. */
  async register(registration: Registration, watched: Watched): Promise<void> {
    const pending = { registration, watched, since: Date.now() };
    try {
      await this.#attempt(pending);
    } catch (error) {
      this.options.report(new RegistrationError(pending.registration, error, this.#requeue(pending, error)));
    }
  }

  async #attempt(pending: Pending, bounded = this.#bounded()): Promise<void> {
    try {
      pending.watched.task = (await this.options.client.register(pending.registration, bounded)).task;
    } catch (error) {
      pending.registration = this.#withoutRefused(pending.registration, error);
      return this.#attempt(pending, bounded);
    }
    const { parent, taskId } = pending.registration;
    if (parent && !hasParent(pending.watched.task, parent)) {
      this.options.report(new UsebyError(`useby already had task ${quote(taskId)} and did not give it this parent, so it will not stop with it`));
    }
  }

  /** Leaves out the part that useby refused, if the task is better watched without it. Otherwise it throws the error. */
  #withoutRefused(registration: Registration, error: unknown): Registration {
    const field = error instanceof InvalidError || error instanceof DeniedError ? error.field?.split(".")[0] : undefined;
    if (field === "parent" && registration.parent) {
      this.#failed(`useby refused the parent of task ${quote(registration.taskId)}, which will not stop with it`, error);
      return { ...registration, parent: undefined };
    }
    // A deadline that may be in the past is refused only by a durable policy, which may be new.
    if (field === "usefulBy" && registration.usefulBy && registration.allowPast) {
      this.#failed("useby is not enforcing the deadline that a task was sent with", error);
      return { ...registration, usefulBy: undefined };
    }
    throw error;
  }

  /** Says whether a registration that failed will be tried again. */
  #requeue(pending: Pending, error: unknown): boolean {
    if (error instanceof InvalidError || Date.now() - pending.since > MAX_RETRY_AGE || this.#waiting.length >= MAX_WAITING) return false;
    this.#waiting.push(pending);
    if (!this.#retrying) this.background.hold(this.#retry());
    return true;
  }

  /** While useby is down, this tries only one registration at a time, however many are waiting. */
  async #retry(): Promise<void> {
    this.#retrying = true;
    const succeeds = (pending: Pending) =>
      this.#attempt(pending).then(
        () => true,
        (error: unknown) => {
          if (!this.#requeue(pending, error)) this.options.report(new RegistrationError(pending.registration, error, false));
          return false;
        },
      );
    for (let wait = MIN_RETRY_WAIT; this.#waiting.length > 0; ) {
      if (wait > 0) await this.#retryPause.wait(wait);
      const results = await Promise.all(this.#waiting.splice(0, wait > 0 ? 1 : RETRY_CONCURRENCY).map(succeeds));
      wait = results.includes(true) ? 0 : Math.min(Math.max(2 * wait, MIN_RETRY_WAIT), MAX_RETRY_WAIT);
    }
    this.#retrying = false;
  }

  flush(): Promise<void> {
    this.relay.skipWait();
    this.#retryPause.skip();
    return this.background.idle();
  }

  async find(taskId: string, tenant: string): Promise<Task | undefined> {
    const { client, agent } = this.options;
    try {
      return await client.findTask({ agent, taskId, tenant: tenant || undefined }, this.#bounded());
    } catch (error) {
      if (!(error instanceof NotFoundError)) this.#failed(`could not ask useby about task ${quote(taskId)}`, error);
      return undefined;
    }
  }

  /** Returns an event's body, with the reason if it shows a task that useby cancelled. */
  async withCause(call: Call, event: AgentEvent): Promise<string> {
    const task = event.taskId && STOPPED.includes(event.state) ? await this.find(event.taskId, call.tenant) : undefined;
    // A failure long after a cancel that the agent refused is the task's own.
    if (!task?.cancelCause || (event.state === "failed" && task.phase === "watching")) return event.body;
    const { clock, reason } = task.cancelCause;
    return event.withCause(task.cancelCause, call.agentMessage(`useby-${event.taskId}`, `Stopped: ${clock ? "the task " : ""}${reason}.`));
  }

  async #relay(task: Task): Promise<boolean> {
    try {
      await this.options.client.relay(task.id, { statusUpdate: { taskId: task.taskId } }, this.#bounded());
      return true;
    } catch (error) {
      this.#failed("could not relay a change, which useby will see at its next look", error);
      return false;
    }
  }

  #bounded(): { signal: AbortSignal } {
    return { signal: AbortSignal.timeout(this.options.timeout) };
  }

  #failed(what: string, cause: unknown): void {
    this.options.report(new UsebyError(`${what}: ${messageOf(cause)}`, { cause }));
  }
}

export function quote(id: string): string {
  return JSON.stringify(id.slice(0, 100));
}
