const TIME_UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
];
const SIZE_UNITS = ["B", "kB", "MB", "GB", "TB"];

// Small scores differ only in their decimals, and large counts must stay exact.
const numbers = new Intl.NumberFormat("en", {
  maximumFractionDigits: 0,
  maximumSignificantDigits: 3,
  roundingPriority: "morePrecision",
  signDisplay: "negative",
});

export function formatNumber(number) {
  return Number.isFinite(number) ? numbers.format(number).replace("-", "−") : "–";
}

export function formatCount(count, noun) {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** In the largest unit of which it has at least two. */
export function formatDuration(seconds) {
  const [unit, length] = TIME_UNITS.find(([, length]) => seconds >= 2 * length) ?? ["s", 1];
  return `${Math.max(0, Math.round(seconds / length))} ${unit}`;
}

export function formatBytes(bytes) {
  const power = SIZE_UNITS.findLastIndex((_, power) => power === 0 || bytes >= 1024 ** power);
  return `${formatNumber(bytes / 1024 ** power)} ${SIZE_UNITS[power]}`;
}

export function placeOf({ site, queue }) {
  return queue ? `${site}/${queue}` : site;
}

/** The service's messages are clauses. */
export function sentence({ message }) {
  return message.charAt(0).toUpperCase() + message.slice(1);
}
