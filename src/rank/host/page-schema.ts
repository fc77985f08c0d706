import * as v from "valibot";
import { MAX_EXPLAINED, MAX_TEXT_CHARACTERS, type Page } from "../guest/protocol.ts";

const MAX_COMPONENTS = 32;

const name = v.pipe(v.string(), v.maxLength(100));
const text = v.pipe(v.string(), v.maxLength(MAX_TEXT_CHARACTERS));
const count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
const amount = v.optional(v.union([v.number(), text]));

const scored = v.object({
  index: count,
  score: v.number(),
  rank: v.optional(v.number()),
  components: v.optional(v.pipe(v.record(name, v.number()), v.maxEntries(MAX_COMPONENTS))),
});

const mismatch = v.object({ code: name, message: text, asked: amount, offered: amount });

const verdict = v.object({
  id: v.string(),
  action: v.picklist(["place", "move", "take-back", "hold", "reject"]),
  reason: v.optional(text),
  description: v.optional(count),
  best: v.optional(v.pipe(v.array(scored), v.maxLength(MAX_EXPLAINED))),
  all: v.optional(v.custom<number[]>((cells) => Array.isArray(cells) && cells.every(Number.isFinite))),
  dropped: v.optional(v.array(v.tuple([count, mismatch]))),
  droppedCounts: v.optional(v.pipe(v.array(v.tuple([name, count])), v.maxLength(1000))),
});

export const pageSchema: v.GenericSchema<Page> = v.object({
  verdicts: v.array(v.nullable(verdict)),
  more: v.boolean(),
});
