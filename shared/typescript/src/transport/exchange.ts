import type { Parent } from "../api.js";
import { parseDuration } from "../duration.js";
import { type Agent, Head } from "./agent.js";
import type { Call, Outgoing } from "./call.js";
import type { Caller } from "./caller.js";
import { child } from "./document.js";
import { AgentEvent, assemble, Carried, RUNNING, STOPPED, TERMINAL } from "./event.js";
import { chooseParent } from "./link.js";
import { quote, type Registry, type Started, type Watched } from "./registry.js";
import { Frame, TooLargeError } from "./sse.js";
import { chooseDeadline } from "./times.js";
import { NobodyWaitsError, Watch } from "./watch.js";

const WARNING = "Useby-Warning";
const NOT_REGISTERED = "the task is not registered with useby, so its deadline may not be enforced";
const NEVER_NAMED = "stopped waiting for an agent to name its task, so any task that it started has no deadline";
const JSON_TYPE = "application/json";

/** The agent will not stream, although its card says that it does. */
class RefusedStreamError extends Error {}

export interface Sender {
  registry: Registry;
  agent: Agent;
  ttl: number | undefined;
  /** The deadline and the parent that the call inherits. */
  inherited: number | undefined;
  parent: Parent | undefined;
  taskHeaders: string[] | undefined;
}

/**
 * One message or subscription, from the sender's request to the last of the agent's reply. It
 * outlives a sender that leaves before its task is registered.
 */
export class Exchange {
  readonly #sender: Sender;
  readonly #registry: Registry;
  readonly #agent: Agent;
  readonly #call: Call;
  readonly #caller: Caller;
  readonly #watched: Watched = {};
  readonly #watch: Watch;
  /** What to register, if the call starts a task. */
  #started: Started | undefined;
  /** True if the sender blocks, and the agent was asked not to. */
  #converted = false;
  #registering: Promise<void> | undefined;
  #heard = false;
  /** Lets flush return, once no task can be left that useby has not been asked to register. */
  #named = () => {};

  constructor(sender: Sender, call: Call, caller: Caller) {
    [this.#sender, this.#registry, this.#agent, this.#call, this.#caller] = [sender, sender.registry, sender.agent, call, caller];
    const isOver = async (id: string) => TERMINAL.includes((await sender.registry.find(id, call.tenant))?.state ?? "");
    this.#watch = new Watch(sender.agent, call, caller.gone, this.#watched, isOver);
  }

  /** It never rejects: the caller gets any error. */
  async run(): Promise<void> {
    try {
      const request = await this.#prepare();
      if (this.#caller.gone.aborted) return;
      const named = new Promise<void>((resolve) => {
        this.#named = resolve;
      });
      this.#registry.background.hold(this.#started ? named : this.#lookUp());
      await this.#send(request).catch(async (error: unknown) => {
        if (!(error instanceof RefusedStreamError) || this.#caller.gone.aborted) throw error;
        this.#watch.unaskedStream = false;
        // The agent did nothing with the message, so this is not a second send.
        await this.#send(this.#call.withoutWaiting());
        // If that was refused too, the fault was the sender's.
        if (this.#heard || this.#watch.taskId) this.#agent.forgetStreaming();
      });
      this.#caller.close();
    } catch (error) {
      if (error instanceof NobodyWaitsError && this.#started && !this.#watch.taskId) this.#registry.options.report(new Error(NEVER_NAMED));
      this.#caller.fail(error);
    } finally {
      this.#named();
      this.#watch.close();
    }
  }

  /** Ends the call at once, even if its task is not over. */
  drop(): void {
    this.#caller.fail(new Error("the transport was closed"));
    this.#watch.drop();
  }

  /** Stamps the message, and returns the request to make of the agent. */
  async #prepare(): Promise<Outgoing> {
    const call = this.#call;
    // A follow-up goes as it is, because its task is already known.
    if (call.taskId) return call.request();
    const settings = await this.#registry.settings();
    const card = await this.#agent.card(call, settings.cardPaths);
    const durable = Boolean(settings.durable || card.durable);
    const policyTtl = settings.ttl ? parseDuration(settings.ttl) : undefined;
    const rules = { inherited: this.#sender.inherited, ttl: this.#sender.ttl, policyTtl, mayStamp: settings.mayStamp, durable };
    const { client, report } = this.#registry.options;
    const times = chooseDeadline(child(call.message, "metadata"), Date.now() + client.clockLag, rules, report);
    call.setStamp(times.stamp === undefined ? undefined : new Date(times.stamp));
    const names = (this.#sender.taskHeaders ?? settings.taskHeaders ?? []).filter((name) => call.headers.has(name));
    const headers = Object.fromEntries(names.map((name) => [name, call.headers.get(name) ?? ""]));
    this.#started = { times, headers, parent: chooseParent(call.parent, this.#sender.parent, report) };
    if (!call.blocks) return call.request();

    this.#converted = true;
    // Mastra cancels a task whose stream is dropped, as when the sender's process ends. That must
    // not happen to a task that useby would never cancel.
    this.#watch.unaskedStream = card.streams === true && !durable && !settings.shadow;
    return this.#watch.unaskedStream ? call.asStream() : call.withoutWaiting();
  }

  async #send(request: Outgoing): Promise<void> {
    this.#watch.open(request);
    const first = await this.#watch.next();
    if (first instanceof AgentEvent) {
      const head = new Head({ status: 200 });
      return this.#call.streams ? this.#forward(head.retyped("text/event-stream"), first) : this.#answerTask(head, first);
    }
    if (!(first instanceof Head)) throw first;
    if (first.body !== undefined) return this.#answerWhole(first, new AgentEvent(first.body));
    return this.#converted ? this.#collect(first, []) : this.#forward(first, undefined);
  }

  #answerWhole(head: Head, event: AgentEvent): Promise<void> {
    this.#checkRefusal(head, event);
    if (this.#watch.unaskedStream) this.#call.restoreRedirect(head.headers);
    if (head.status < 300) {
      this.#observe(event);
      if (this.#converted && event.taskId && (event.kind !== "task" || RUNNING.includes(event.state))) {
        this.#watch.poll();
        return this.#collect(head, [event]);
      }
    }
    return this.#answer(head, event);
  }

  #checkRefusal(head: Head, event: AgentEvent): void {
    // Once there is a task, its own work may fail with the same error.
    if (this.#watch.unaskedStream && !this.#watch.taskId && this.#call.refusesStream(head.status, event)) throw new RefusedStreamError();
  }

  /** Follows a converted call until the agent would have answered it, and answers. */
  async #collect(head: Head, kept: AgentEvent[]): Promise<void> {
    let room = this.#agent.maxSize;
    let last: AgentEvent | undefined;
    for (;;) {
      const item = await this.#watch.next();
      if (item instanceof AgentEvent) return this.#answerTask(head, item);
      // In 0.3, a message can end a task's stream, and is then the reply.
      if (item === undefined && last?.kind === "message") return this.#answer(head.retyped(JSON_TYPE), last);
      if (!(item instanceof Frame)) {
        if (await this.#afterFailure(head, item instanceof Error ? item : undefined, kept)) return;
        continue;
      }
      if (item.data === "") continue;

      last = new AgentEvent(item.data);
      this.#checkRefusal(head, last);
      this.#observe(last);
      if (last.taskId) {
        room -= last.body.length;
        if (room >= 0) kept.push(last);
        else kept.length = 0;
      }
      if (last.kind === "error") await this.#answer(head.retyped(JSON_TYPE, this.#call.errorStatus(last)), last);
      else if (last.kind === "message" && room === this.#agent.maxSize) await this.#answer(head.retyped(JSON_TYPE), last);
      else if (!this.#watch.over) continue;
      else {
        // Until its stream ends, an agent may still be busy with the task, and refuse the answer.
        if (this.#watch.state === "input-required") await this.#watch.drain();
        await this.#answerEnded(head, kept);
      }
      return this.#watch.drain();
    }
  }

  /** Handles a stream that ended before its task did, or polling that has given up. Says whether it answered. */
  async #afterFailure(head: Head, error: Error | undefined, kept: AgentEvent[]): Promise<boolean> {
    const watch = this.#watch;
    if (error instanceof NobodyWaitsError || error instanceof TooLargeError) throw error;
    if (watch.polling) {
      // An error could make the sender start the task again. With the task, it can ask for itself.
      const stopped = new Error(`stopped waiting for task ${quote(watch.taskId)}: ${error?.message}`, { cause: error });
      this.#registry.options.report(stopped);
      await this.#answerAssembled(head, kept, stopped);
      return true;
    }
    if (!watch.taskId) throw error ?? new Error("the agent ended its stream without a task or a message");
    watch.poll();
    return false;
  }

  /** A blocking call returns the stored task. The events must do if the agent cannot show it as they left it. */
  async #answerEnded(head: Head, kept: AgentEvent[]): Promise<void> {
    if (this.#caller.gone.aborted) return;
    const task = await this.#agent.getTask(this.#call, this.#watch.taskId);
    if (task instanceof AgentEvent && task.state === this.#watch.state) return this.#answerTask(head, task);
    return this.#answerAssembled(head, kept, new TooLargeError(this.#agent.maxSize));
  }

  #answerAssembled(head: Head, kept: AgentEvent[], otherwise: Error): Promise<void> {
    if (kept.length === 0) throw otherwise;
    return this.#answerTask(head, assemble(kept));
  }

  #answerTask(head: Head, task: AgentEvent): Promise<void> {
    return this.#answer(head.retyped(JSON_TYPE), this.#call.reply(task));
  }

  async #answer(head: Head, event: AgentEvent): Promise<void> {
    if (await this.#registrationFailed()) head.headers.set(WARNING, NOT_REGISTERED);
    this.#caller.answer(head, await this.#registry.withCause(this.#call, event));
  }

  /** Passes the agent's stream on. If the task has already ended, `ended` is the task. */
  async #forward(head: Head, ended: AgentEvent | undefined): Promise<void> {
    this.#caller.answerWithStream(head);
    const carried = new Carried();
    let ending = ended;
    while (!ending) {
      const item = await this.#watch.next();
      if (item instanceof Frame) {
        const [isFirst, event] = [!this.#watch.taskId, new AgentEvent(item.data)];
        this.#observe(event);
        if (isFirst && (await this.#registrationFailed())) await this.#caller.write(`: ${WARNING}: ${NOT_REGISTERED}\n`);
        carried.add(event);
        await this.#caller.write(item.withData(await this.#registry.withCause(this.#call, event)));
        continue;
      }
      ending = item instanceof AgentEvent ? item : await this.#endingAfter(item);
      if (!ending && item) throw item;
      if (!ending) return;
    }
    for (const event of this.#call.ending(ending, carried)) {
      await this.#caller.write(new Frame().withData(await this.#registry.withCause(this.#call, event)));
    }
  }

  /** Returns the task if it was stopped, and its stream ended without saying so. */
  async #endingAfter(failure: unknown): Promise<AgentEvent | undefined> {
    if (!RUNNING.includes(this.#watch.state) || this.#caller.gone.aborted || failure instanceof TooLargeError) return undefined;
    // A task that completed may have sent more than arrived, and the sender must not think that it has it all.
    const task = await this.#agent.getTask(this.#call, this.#watch.taskId);
    return task instanceof AgentEvent && STOPPED.includes(task.state) ? task : undefined;
  }

  /** Starts to register the task at the first event, and relays the others. */
  #observe(event: AgentEvent): void {
    if (!event.taskId && event.kind !== "message") return;
    if (this.#started && event.taskId && !this.#watch.taskId) {
      const registration = this.#registry.registration(this.#call, event, this.#started);
      this.#registering = this.#registry.background.hold(this.#registry.register(registration, this.#watched));
      this.#named();
    } else {
      this.#heard = true;
      this.#relay();
    }
    this.#watch.noteEvent(event);
  }

  async #registrationFailed(): Promise<boolean> {
    await this.#registering;
    return this.#registering !== undefined && !this.#watched.task;
  }

  /** Finds the task of a follow-up or a subscription, which another process may have registered. */
  async #lookUp(): Promise<void> {
    this.#watched.task = await this.#registry.find(this.#call.taskId, this.#call.tenant);
    if (this.#heard) this.#relay();
  }

  #relay(): void {
    const { task } = this.#watched;
    if (task && task.phase !== "closed") this.#registry.relay.add(task);
  }
}
