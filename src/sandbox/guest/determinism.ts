import { seededRandom } from "../../model/random.ts";

/** Makes `Math.random` repeatable, and returns the function that seeds it. */
export function replaceRandom(): (seed: number) => void {
  let random = seededRandom(0);
  Math.random = () => random();
  return (seed) => {
    random = seededRandom(seed);
  };
}

/** Stops the clock and puts the script in UTC. Returns the function that sets the time, in seconds. */
export function replaceDate(): (now: number) => void {
  const RealDate = Date;
  const { construct } = Reflect;
  let nowMs = 0;

  function StoppedDate(...parts: unknown[]): unknown {
    if (!new.target) return new RealDate(nowMs).toUTCString();
    if (parts.length > 1) return construct(RealDate, [Reflect.apply(RealDate.UTC, undefined, parts)], new.target);
    return construct(RealDate, parts.length === 0 ? [nowMs] : parts, new.target);
  }

  const { prototype } = RealDate;
  for (const name of Object.getOwnPropertyNames(prototype)) {
    if (/^[gs]etUTC/.test(name)) Reflect.set(prototype, name.replace("UTC", ""), Reflect.get(prototype, name));
  }
  Object.assign(prototype, { constructor: StoppedDate, getTimezoneOffset: () => 0, toString: prototype.toUTCString });
  Object.assign(StoppedDate, { prototype, now: () => nowMs, parse: RealDate.parse, UTC: RealDate.UTC });
  Object.assign(globalThis, { Date: StoppedDate });
  return (now) => {
    nowMs = now * 1000;
  };
}
