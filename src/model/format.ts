import { DAY, type EpochSeconds, HOUR, MINUTE } from "./time.ts";

/** Rounded to its two largest units: `45 s`, `1 h 30 min`, `2 d`. */
export function formatDuration(seconds: number): string {
  const whole = Math.round(seconds);
  if (whole < MINUTE) return `${whole} s`;
  if (whole < HOUR) return inTwoUnits(whole, 60, "min", "s");
  const minutes = Math.round(whole / MINUTE);
  if (minutes < DAY / MINUTE) return inTwoUnits(minutes, 60, "h", "min");
  return inTwoUnits(Math.round(whole / HOUR), 24, "d", "h");
}

function inTwoUnits(smallUnits: number, perLarge: number, large: string, small: string): string {
  const rest = smallUnits % perLarge;
  return `${Math.floor(smallUnits / perLarge)} ${large}${rest ? ` ${rest} ${small}` : ""}`;
}

/** In powers of 1024, as ARC counts. */
export function formatBytes(bytes: number): string {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${units[power]}`;
}

export function formatInstant(at: EpochSeconds): string {
  return new Date(at * 1000).toISOString().replace(/\.\d+Z$/, "Z");
}

export function formatCount(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** `a, b and 3 more`, where `items` are the first of `total`. */
export function formatSome(items: readonly (string | number)[], most: number, total = items.length): string {
  const shown = items.slice(0, most);
  return shown.join(", ") + (total > shown.length ? ` and ${total - shown.length} more` : "");
}
