// What a delegated task inherits from the work that starts it: a deadline and a parent.
import { AsyncLocalStorage } from "node:async_hooks";
import type { Parent } from "./api.js";

/** These are functions, because a receiver takes both back when its task is over. */
interface Inherited {
  /** A number, because a Date that is shared could be changed. */
  deadline?: () => number | undefined;
  parent?: () => Parent | undefined;
}

const inherited = new AsyncLocalStorage<Inherited>();

/** Returns the deadline of the work that is running, which a delegated task inherits. */
export function currentDeadline(): Date | undefined {
  const time = inherited.getStore()?.deadline?.();
  return time === undefined ? undefined : new Date(time);
}

/** Returns the task that the running work is for, which becomes the parent of a delegated task. */
export function currentParent(): Parent | undefined {
  const parent = inherited.getStore()?.parent?.();
  return parent && { ...parent };
}

/**
 * Runs work so that the tasks that it delegates inherit a deadline, in place of any current one. It
 * does not stop the work. `undefined` also drops the parent, for work that must outlive its task.
 */
export function withDeadline<Result>(usefulBy: Date | undefined, work: () => Result): Result {
  const time = usefulBy?.getTime();
  if (Number.isNaN(time)) throw new RangeError("the deadline is an invalid Date");
  return inheriting(time === undefined ? {} : { ...inherited.getStore(), deadline: () => time }, work);
}

/** Runs work so that the tasks that it delegates have this parent, or none. They still inherit the deadline. */
export function withParent<Result>(parent: Parent | undefined, work: () => Result): Result {
  const fixed = parent && { ...parent };
  return inheriting({ ...inherited.getStore(), parent: () => fixed }, work);
}

export function inheriting<Result>(values: Inherited, work: () => Result): Result {
  return inherited.run(values, work);
}
