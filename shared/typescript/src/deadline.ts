import { parseTime } from "./time.js";

/** The name of the deadline extension, and its key in metadata. */
export const EXTENSION_URI = "urn:useby:deadline:v1";

// A time outside these years comes from a wrong unit or an unset variable.
const FIRST_YEAR = 2000;
const LAST_YEAR = 2200;

/**
 * Returns the deadline in the metadata of a message or a task, if it has one. It throws if
 * the stamp is malformed or implausible: report that, and continue as if there were none.
 */
export function readStamp(metadata: Record<string, unknown> | null | undefined): Date | undefined {
  const stamp = metadata?.[EXTENSION_URI];
  if (stamp === undefined || stamp === null) return undefined;
  const { usefulBy, parent } = stamp as { usefulBy?: unknown; parent?: unknown };
  if (usefulBy === undefined && parent !== undefined) return undefined;
  // Within one process, a stamp may hold a Date that has never been through JSON.
  const text = usefulBy instanceof Date ? usefulBy.toJSON() : usefulBy;
  if (typeof text !== "string" || text === "") {
    throw new TypeError(`${EXTENSION_URI} is not of the form {"usefulBy": "2030-01-02T15:04:05Z"}`);
  }
  const quoted = JSON.stringify(text.slice(0, 40));
  const time = parseTime(text);
  if (Number.isNaN(time)) throw new RangeError(`usefulBy ${quoted} is not a time in RFC 3339 with a zone`);
  const year = Number(text.slice(0, 4));
  if (year < FIRST_YEAR || year > LAST_YEAR) throw new RangeError(`usefulBy ${quoted} is not a plausible time`);
  return new Date(time);
}
