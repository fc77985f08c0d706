import pLimit from "p-limit";

/** Unlike `Promise.all`, it leaves nothing running when it throws, and it starts nothing more after a failure. */
export async function mapInParallel<Item, Result>(
  items: Iterable<Item>,
  work: (item: Item) => Promise<Result>,
  concurrency = Number.POSITIVE_INFINITY,
): Promise<Result[]> {
  const errors: unknown[] = [];
  const results = await pLimit(concurrency).map(items, async (item): Promise<Result[]> => {
    try {
      return errors.length > 0 ? [] : [await work(item)];
    } catch (error) {
      errors.push(error);
      return [];
    }
  });
  if (errors.length > 0) throw errors[0];
  return results.flat(1);
}
