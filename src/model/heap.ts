/** A priority queue: the item with the lowest key comes out first. Equal keys come out in no particular order. */
export class MinHeap<Item> {
  private keys = new Float64Array(16);
  private readonly items: (Item | undefined)[] = [];

  get size(): number {
    return this.items.length;
  }

  /** Infinity when empty. */
  get lowestKey(): number {
    return this.items.length > 0 ? (this.keys[0] ?? 0) : Number.POSITIVE_INFINITY;
  }

  push(key: number, item: Item): void {
    if (this.items.length === this.keys.length) this.grow();
    const { keys, items } = this;
    let index = items.push(item) - 1;
    while (index > 0) {
      const parent = (index - 1) >> 1;
      const parentKey = keys[parent] ?? 0;
      if (parentKey <= key) break;
      keys[index] = parentKey;
      items[index] = items[parent];
      index = parent;
    }
    keys[index] = key;
    items[index] = item;
  }

  pop(): Item | undefined {
    const { keys, items } = this;
    if (items.length <= 1) return items.pop();
    const lowest = items[0];
    const item = items.pop();
    const key = keys[items.length] ?? 0;
    let index = 0;
    for (let child = 1; child < items.length; child = 2 * index + 1) {
      if (child + 1 < items.length && (keys[child + 1] ?? 0) < (keys[child] ?? 0)) child++;
      const childKey = keys[child] ?? 0;
      if (childKey >= key) break;
      keys[index] = childKey;
      items[index] = items[child];
      index = child;
    }
    keys[index] = key;
    items[index] = item;
    return lowest;
  }

  private grow(): void {
    const keys = new Float64Array(this.keys.length * 2);
    keys.set(this.keys);
    this.keys = keys;
  }
}
