import type { Problem, Registration, Task } from "./api.js";
import { parseDuration } from "./duration.js";
import { parseTime } from "./time.js";

/**
 * Checks the stored task that a retry with `once` returned, for a call that began at a time.
 * It returns a problem if the registration has not taken effect.
 */
export function conflictHiddenByOnce(registration: Registration, stored: Task, began: number): Problem | undefined {
  if (registration.once || registration.adopt) return undefined;
  if (stored.outcome === "released" || stored.outcome === "lost" || stored.outcome === "abandoned") {
    if (parseTime(stored.closedAt ?? "") >= began) return undefined;
    // No attempt was stored. A retry without once would store it, but the two times come
    // from different clocks, so it could undo a release that was made during this call.
    return conflict(
      `the task is not watched: an attempt failed, and a retry leaves a task that was ${stored.outcome} alone; to watch it again, register it again`,
    );
  }
  const field = stored.adopted ? undefined : differingField(registration, stored);
  if (!field) return undefined;
  if (field === "parent") {
    const has = stored.parent ? "another parent" : "no parent";
    return { ...conflict(`the task is already registered with ${has}; release it and register again`), field };
  }
  const deadline = stored.usefulBy ? `a deadline of ${stored.usefulBy}` : "no ttl";
  const has = field === "policy" ? `policy "${stored.policy}"` : deadline;
  return { ...conflict(`the task is already registered with ${has}; renew or reapply it, or release it and register again`), field };
}

function differingField({ policy, ttl, usefulBy, parent }: Registration, stored: Task): keyof Registration | undefined {
  // Only the reason of the first reapply records the policy that a task began with.
  const reapplied = stored.history?.find((event) => event.type === "reapplied");
  if (policy && policy !== stored.policy && !reapplied?.reason?.startsWith(`from ${policy}@`)) return "policy";
  const deadline = parseTime(stored.usefulBy ?? "");
  if (ttl && parseTime(stored.createdAt) + parseDuration(ttl) !== deadline) return "ttl";
  // useby keeps times to the millisecond. Date.parse rounds down, and parseTime rounds up.
  if (usefulBy && parseTime(usefulBy) !== deadline && Date.parse(usefulBy) !== deadline) return "usefulBy";
  // The agents are not compared, because a registration may give a url for a name.
  if (parent && parent.taskId !== stored.parent?.taskId) return "parent";
  return undefined;
}

function conflict(detail: string): Problem {
  return { title: "Conflict", status: 409, detail };
}
