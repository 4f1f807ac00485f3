import { sleep, unlessAborted } from "../abort.js";
import { messageOf } from "../errors.js";
import { inheriting, withDeadline } from "../inherited.js";
import { ending, keepDeadline, summarize } from "./events.js";
import { override } from "./override.js";
import { type EventBusLike, type Executor, isRefusal, type RequestContextLike, tenantOf } from "./sdk.js";

// setTimeout fires at once if it is given more than this.
const MAX_TIMEOUT_MS = 2 ** 31 - 1;
// An executor's cancelTask has this long to refuse. It may be waiting for the signal.
const CANCEL_GRACE_MS = 2000;

export interface Settings<Context, Bus> {
  executor: Executor<Context, Bus>;
  agent: string | undefined;
  skew: number;
  onError: (error: Error) => void;
}

/**
 * Stands between an executor and the event bus of one task. The executor, the deadline's
 * timer and a cancel all publish through it, and only one of them ends the task.
 */
export class Guard<Context extends RequestContextLike, Bus extends EventBusLike> {
  readonly #settings: Settings<Context, Bus>;
  readonly #bus: Bus;
  /** The bus that the executor is given. */
  readonly #view: Bus;
  readonly #usefulBy: Date | undefined;
  /** Once this is aborted, the executor's events are dropped. */
  readonly #stopped = new AbortController();

  #context: Context;
  #state: string | undefined;
  #ended = false;
  /** The current call has opened with the task, so an update may follow. */
  #opened = false;
  /** The executor is working, so the deadline applies. A task that waits for an answer is left to useby. */
  #armed = false;
  /** How many times the executor has stopped working. */
  #rests = 0;
  /** How many times the bus has been closed. */
  #closes = 0;
  #timer: NodeJS.Timeout | undefined;
  /** This is set while the executor considers a cancel. `held` is what to do if it refuses. */
  #cancel: { expiry: string | undefined; held: (() => void)[]; decided?: Promise<void> } | undefined;

  constructor(settings: Settings<Context, Bus>, context: Context, bus: Bus, usefulBy: Date | undefined) {
    this.#settings = settings;
    this.#context = context;
    this.#bus = bus;
    this.#usefulBy = usefulBy;
    this.#view = override(bus, { publish: (event: unknown) => this.#publish(event), finished: () => this.#finished() });
    bus.on("finished", () => this.#closed());
  }

  /** Runs one call of the executor. It returns when the task is stopped, even if the executor does not. */
  async execute(context: Context): Promise<void> {
    const { signal } = this.#stopped;
    // A follow-up that overlaps a running call shares its stream, which has been opened.
    if (!this.#armed) this.#opened = false;
    this.#context = context;
    this.#state = undefined;
    if (this.#ended) return this.#bus.finished();
    if (this.#remaining() <= 0) {
      return context.task ? this.#expire() : this.#end("rejected", `Not started: ${this.#overdue()}.`);
    }

    this.#arm();
    try {
      const start = async () => this.#settings.executor.execute(context, this.#view, signal);
      await unlessAborted(this.#delegating(context, start), signal);
    } catch (error) {
      if (await this.#isStoppedOnceDecided()) return;
      this.#rest();
      throw error;
    }
    // The timer otherwise stays, since under SDK 0.3 the work may go on after execute returns.
    if (this.#isWaiting()) this.#rest();
    await this.#isStoppedOnceDecided();
  }

  /** Ends the task for a CancelTask, unless the executor refuses. `reason` is useby's, for an expiry. */
  async cancel(reason: string | undefined): Promise<void> {
    // The SDK waits for an event or for this, and then reads how the task ended.
    if (this.#ended) return this.#bus.finished();
    const late = this.#usefulBy && Date.now() >= this.#usefulBy.getTime();
    this.#cancel ??= { expiry: reason ?? (late ? this.#overdue() : undefined), held: [] };
    const cancel = this.#cancel;
    cancel.decided ??= this.#askExecutor();
    try {
      await cancel.decided;
      this.#stop(cancel.expiry);
    } finally {
      this.#cancel = undefined;
      for (const action of cancel.held.splice(0)) action();
    }
  }

  /**
   * Runs work whose delegated tasks inherit from this one, until it ends or waits. A queue or a
   * timer that the work starts may go on to serve other tasks.
   */
  #delegating(context: Context, work: () => Promise<void>): Promise<void> {
    const [{ agent }, tenant, rests, closes] = [this.#settings, tenantOf(context), this.#rests, this.#closes];
    const own = agent ? { agent, taskId: context.taskId, ...(tenant && { tenant }) } : undefined;
    let pending = true;
    // SDK 1.x closes the bus when any call returns, although another may still be working.
    const working = () => this.#rests === rests && (pending || this.#closes === closes);
    const deadline = () => (this.#armed || working() ? this.#usefulBy?.getTime() : undefined);
    // During a cancel, the work may already be sending messages to undo itself.
    const parent = () => (working() && !this.#cancel ? own : undefined);
    return inheriting({ deadline, parent }, work).finally(() => {
      pending = false;
    });
  }

  /** Throws if the executor refuses the cancel in time. */
  async #askExecutor(): Promise<void> {
    const answered = new AbortController();
    const answer = this.#callCancelTask().catch((error) => {
      if (isRefusal(error) && !answered.signal.aborted) throw error;
      this.#report(error);
    });
    await Promise.race([answer, sleep(CANCEL_GRACE_MS, answered.signal)]).finally(() => answered.abort());
  }

  #publish(event: unknown): void {
    const { isTask, state, ends, final } = summarize(event);
    // The executor's own word for a cancel stands, unless there is an expiry to explain.
    if (state === "canceled" && this.#cancel?.expiry !== undefined) this.#stop(this.#cancel.expiry);
    if (this.#isStopped() || this.#holds(state === "failed", () => this.#publish(event))) return;
    this.#opened ||= isTask || this.#context.task !== undefined;
    this.#state = state ?? this.#state;
    this.#ended ||= ends;
    if (final) this.#rest();
    this.#bus.publish(keepDeadline(event, this.#usefulBy));
  }

  #finished(): void {
    if (!this.#isStopped() && !this.#holds(true, () => this.#finished())) this.#bus.finished();
  }

  /**
   * Work that gives up during a cancel may be obeying it, or may have failed by itself. Only the
   * executor's answer tells which, so this keeps that action, and any after it, until then.
   */
  #holds(givingUp: boolean, action: () => void): boolean {
    const held = this.#cancel?.held;
    if (!held || (!givingUp && held.length === 0)) return false;
    held.push(action);
    return true;
  }

  /** It first stops a task whose timer is late, as it is after the event loop was blocked. */
  #isStopped(): boolean {
    if (this.#armed && this.#remaining() <= 0) this.#expire();
    return this.#stopped.signal.aborted;
  }

  async #isStoppedOnceDecided(): Promise<boolean> {
    if (this.#cancel && !this.#isStopped()) await this.#cancel.decided?.catch(() => {});
    return this.#isStopped();
  }

  #expire(): void {
    this.#stop(this.#cancel?.expiry ?? this.#overdue());
    // The executor may have work elsewhere, which only its cancelTask can stop.
    if (!this.#cancel) this.#callCancelTask().catch((error) => this.#report(error));
  }

  #stop(expiry: string | undefined): void {
    const text = expiry === undefined ? "Stopped: a caller cancelled the task." : `Stopped: ${expiry}.`;
    this.#end("canceled", text);
    const reason = new DOMException(text, expiry === undefined ? "AbortError" : "TimeoutError");
    // A message that a listener sends to undo the work must not inherit the deadline or the parent.
    withDeadline(undefined, () => this.#stopped.abort(reason));
  }

  #end(state: "canceled" | "rejected", text: string): void {
    this.#rest();
    if (!this.#ended) {
      this.#ended = true;
      const { task, update } = ending(this.#context, state, text);
      if (!this.#opened) this.#bus.publish(keepDeadline(task, this.#usefulBy));
      this.#bus.publish(update);
    }
    this.#bus.finished();
  }

  #callCancelTask(): Promise<void> {
    return withDeadline(undefined, async () => this.#settings.executor.cancelTask?.(this.#context.taskId, this.#view));
  }

  #report(cause: unknown): void {
    const message = `task ${this.#context.taskId} was stopped, but its executor's cancelTask failed: ${messageOf(cause)}`;
    this.#settings.onError(new Error(message, { cause }));
  }

  #arm(): void {
    clearTimeout(this.#timer);
    this.#armed = true;
    if (!this.#usefulBy) return;
    // A timer can fire before the wall clock reaches the deadline, so the clock is read again.
    const check = () => (this.#remaining() <= 0 ? this.#expire() : this.#arm());
    this.#timer = setTimeout(check, Math.min(this.#remaining(), MAX_TIMEOUT_MS));
  }

  #disarm(): void {
    clearTimeout(this.#timer);
    this.#armed = false;
  }

  #rest(): void {
    this.#disarm();
    this.#rests++;
  }

  #closed(): void {
    this.#closes++;
    if (this.#isWaiting()) this.#rest();
    else this.#disarm();
  }

  #isWaiting(): boolean {
    return this.#state === "input-required" || this.#state === "auth-required";
  }

  #remaining(): number {
    return (this.#usefulBy?.getTime() ?? Number.POSITIVE_INFINITY) + this.#settings.skew - Date.now();
  }

  #overdue(): string {
    return `the result was useful only until ${this.#usefulBy?.toISOString().replace(/\.\d+/, "")}`;
  }
}
