interface Link<Item> {
  readonly item: Item;
  previous?: Link<Item>;
  next?: Link<Item>;
}

/** A queue that anyone may leave in constant time. A `Set` gets slower to peek at as items leave its front. */
export class Line<Item> {
  private readonly links = new Map<Item, Link<Item>>();
  private head?: Link<Item>;
  private tail?: Link<Item>;

  get size(): number {
    return this.links.size;
  }

  get first(): Item | undefined {
    return this.head?.item;
  }

  add(item: Item): void {
    const link = { item, previous: this.tail };
    if (this.tail) this.tail.next = link;
    else this.head = link;
    this.tail = link;
    this.links.set(item, link);
  }

  delete(item: Item): void {
    const link = this.links.get(item);
    if (!link) return;
    this.links.delete(item);
    if (link.previous) link.previous.next = link.next;
    else this.head = link.next;
    if (link.next) link.next.previous = link.previous;
    else this.tail = link.previous;
  }

  /** Up to `count` items from the front. */
  front(count: number): Item[] {
    const items: Item[] = [];
    for (let link = this.head; link && items.length < count; link = link.next) items.push(link.item);
    return items;
  }
}
