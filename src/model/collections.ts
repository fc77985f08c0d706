/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export function chunksOf<Item>(items: readonly Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, i) => items.slice(i * size, (i + 1) * size));
}

export function sumOf<Item>(items: Iterable<Item>, amountOf: (item: Item) => number): number {
  let sum = 0;
  for (const item of items) sum += amountOf(item);
  return sum;
}

/** Never less than 0. */
export function maxOf<Item>(items: Iterable<Item>, amountOf: (item: Item) => number): number {
  let max = 0;
  for (const item of items) max = Math.max(max, amountOf(item));
  return max;
}

/** NaN for no values. */
export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

/** Makes the entry the newest of its map, and drops the oldest if the map then has more than `limit`. */
export function keepRecent<Key, Value>(map: Map<Key, Value>, key: Key, value: Value, limit: number): void {
  map.delete(key);
  map.set(key, value);
  const [oldest = key] = map.keys();
  if (map.size > limit) map.delete(oldest);
}

export function isDefined<Value>(value: Value | undefined): value is Value {
  return value !== undefined;
}

/** For spreading over defaults, which an explicit `undefined` would erase. */
export function withoutUndefined<Fields extends object>(fields: Fields): Partial<Fields> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Partial<Fields>;
}

const NOTHING = {};

/** For copies that gain fields and are kept by the thousand. Begun from `base` itself, each takes Node 20 four times the room. */
export function withFields<Base extends object>(base: Base, fields: Partial<Base>): Base {
  return { ...NOTHING, ...base, ...fields };
}

/** By code unit, so that the order is the same in every locale. */
export function sortedBy<Item>(items: readonly Item[], keyOf: (item: Item) => string): Item[] {
  return items.toSorted((a, b) => Number(keyOf(a) > keyOf(b)) - Number(keyOf(a) < keyOf(b)));
}

export function byId<Item extends { readonly id: string }>(items: readonly Item[]): Map<string, Item> {
  return new Map(items.map((item) => [item.id, item]));
}

/** Changes all of a record's values in one call, which gives one result for each, in order. */
export async function mapValues<Value, Result>(
  record: Readonly<Record<string, Value>>,
  change: (values: Value[]) => Promise<readonly Result[]>,
): Promise<Record<string, Result>> {
  const keys = Object.keys(record);
  return Object.fromEntries((await change(Object.values(record))).map((result, index) => [keys[index], result]));
}
