// The parts of @a2a-js/sdk that the receiver uses, in both 1.x and 0.3. They are declared
// here so that the package depends on neither.

type Metadata = Record<string, unknown>;

/** What the receiver needs of the SDK's RequestContext. */
export interface RequestContextLike {
  readonly taskId: string;
  readonly contextId: string;
  readonly userMessage: { metadata?: Metadata | undefined };
  readonly task?: { metadata?: Metadata | undefined } | undefined;
}

/** What the receiver needs of the SDK's ExecutionEventBus. */
export interface EventBusLike {
  publish(event: unknown): void;
  finished(): void;
  on(name: "finished", listener: () => void): unknown;
}

/** An A2A executor. Unlike the SDK's own, it is given a signal that says when to stop. */
export interface Executor<Context, Bus> {
  execute: (context: Context, bus: Bus, signal: AbortSignal) => Promise<void>;
  cancelTask?: (taskId: string, bus: Bus) => Promise<void>;
}

/** An executor that fits the SDK's DefaultRequestHandler. */
export interface WrappedExecutor<Context, Bus> {
  execute: (context: Context, bus: Bus) => Promise<void>;
  cancelTask: (taskId: string, bus: Bus) => Promise<void>;
}

/** Returns the tenant of the request. Only SDK 1.x has one. */
export function tenantOf(context: RequestContextLike): string | undefined {
  const { context: call, request } = Object(context);
  return call?.tenant || request?.tenant || undefined;
}

/** Reports whether an executor threw the SDK's TaskNotCancelable, which is a decision and not a fault. */
export function isRefusal(error: unknown): boolean {
  const { name, code } = Object(error);
  return name === "TaskNotCancelableError" || code === -32002;
}
