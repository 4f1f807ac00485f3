import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { currentDeadline, EXTENSION_URI, readStamp, withDeadline } from "../src/index.js";

const read = (usefulBy: unknown) => readStamp({ [EXTENSION_URI]: { usefulBy, other: 1 } });

test("a stamp is read in any zone, and rounded up", () => {
  for (const [text, want] of [
    ["2030-01-02T15:04:05Z", "2030-01-02T15:04:05.000Z"],
    ["2030-01-02t15:04:05.5z", "2030-01-02T15:04:05.500Z"],
    ["2030-01-02 16:34:05.123000+01:30", "2030-01-02T15:04:05.123Z"],
    ["2030-01-02T15:04:05.999000001Z", "2030-01-02T15:04:06.000Z"],
  ]) {
    assert.equal(read(text)?.toISOString(), want);
  }
});

test("metadata with no stamp has no deadline", () => {
  for (const metadata of [undefined, null, {}, { [EXTENSION_URI]: null }, { [EXTENSION_URI]: { parent: {} } }]) assert.equal(readStamp(metadata), undefined);
});

test("a malformed or implausible stamp is refused", () => {
  for (const value of [undefined, "", 1893596645]) assert.throws(() => read(value), /not of the form/);
  assert.throws(() => readStamp({ [EXTENSION_URI]: "2030-01-02T15:04:05Z" }), /not of the form/);
  for (const text of ["2030-01-02T15:04:05", "2030-01-02", "90s", "2030-02-30T00:00:00Z", "2030-01-02T24:00:00Z", "2030-01-02T15:04:05+99:00"]) {
    assert.throws(() => read(text), /with a zone/, text);
  }
  for (const text of ["0001-01-01T00:00:00Z", "1970-01-01T00:00:00Z", "2201-01-01T00:00:00Z"]) assert.throws(() => read(text), /plausible/);
});

test("a deadline follows its own work alone, and can be cleared", async () => {
  const later = () => setImmediate().then(currentDeadline);
  const usefulBy = new Date("2030-01-02T15:04:05Z");
  const seen = [withDeadline(usefulBy, later), withDeadline(usefulBy, () => withDeadline(undefined, later)), later()];
  assert.deepEqual(await Promise.all(seen), [usefulBy, undefined, undefined]);
  assert.throws(() => withDeadline(new Date("soon"), later), /invalid Date/);
});
