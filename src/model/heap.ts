/** A priority queue: the item with the lowest key comes out first. Equal keys come out in no particular order. */
export class MinHeap<Item> {
  private readonly keys: number[] = [];
  private readonly items: (Item | undefined)[] = [];

  get size(): number {
    return this.keys.length;
  }

  /** Infinity when empty. */
  get lowestKey(): number {
    return this.keyAt(0);
  }

  push(key: number, item: Item): void {
    let index = this.keys.length;
    while (index > 0) {
      const parent = (index - 1) >> 1;
      if (this.keyAt(parent) <= key) break;
      this.put(index, this.keyAt(parent), this.items[parent]);
      index = parent;
    }
    this.put(index, key, item);
  }

  pop(): Item | undefined {
    const lowest = this.items[0];
    const key = this.keys.pop();
    const item = this.items.pop();
    const { size } = this;
    if (key === undefined || size === 0) return lowest;
    let index = 0;
    for (let child = 1; child < size; child = 2 * index + 1) {
      if (this.keyAt(child + 1) < this.keyAt(child)) child++;
      if (this.keyAt(child) >= key) break;
      this.put(index, this.keyAt(child), this.items[child]);
      index = child;
    }
    this.put(index, key, item);
    return lowest;
  }

  private keyAt(index: number): number {
    return index < this.keys.length ? (this.keys[index] ?? 0) : Number.POSITIVE_INFINITY;
  }

  private put(index: number, key: number, item: Item | undefined): void {
    this.keys[index] = key;
    this.items[index] = item;
  }
}
