import { ANY_SOURCE, ANY_TAG } from "../trace/steps.ts";

export interface Envelope {
  /** The sending rank; in a receive it may be `ANY_SOURCE`. */
  readonly source: number;
  readonly tag: number;
  /** Grows with each request posted. */
  readonly order: number;
}

/** Requests in the order posted. Matches are nearly always at the front, so that is where removal is cheap. */
class Queue<Item extends Envelope> {
  private readonly items: Item[] = [];
  private head = 0;

  push(item: Item): void {
    this.items.push(item);
  }

  find(tag: number): Item | undefined {
    for (let index = this.head; index < this.items.length; index++) {
      const item = this.items[index];
      if (item && (item.tag === tag || Math.min(item.tag, tag) === ANY_TAG)) return item;
    }
    return undefined;
  }

  remove(item: Item): void {
    const index = this.items.indexOf(item, this.head);
    if (index > this.head) this.items.copyWithin(this.head + 1, this.head, index);
    if (++this.head < this.items.length) return;
    while (this.head > 0) {
      this.items.pop();
      this.head--;
    }
  }
}

/** Pairs the messages to one rank with its receives, by MPI's rules. */
export class Mailbox<Item extends Envelope> {
  private readonly sends = new Map<number, Queue<Item>>();
  private readonly receives = new Map<number, Queue<Item>>();

  /** Returns the receive that takes this message, or keeps the message. */
  offer(send: Item): Item | undefined {
    const named = this.receives.get(send.source)?.find(send.tag);
    const receive = earlier(named, this.receives.get(ANY_SOURCE)?.find(send.tag));
    if (receive) queueOf(this.receives, receive).remove(receive);
    else queueOf(this.sends, send).push(send);
    return receive;
  }

  /** Returns the message that this receive takes, or keeps the receive. */
  request(receive: Item): Item | undefined {
    let send = this.sends.get(receive.source)?.find(receive.tag);
    if (receive.source === ANY_SOURCE) {
      for (const queue of this.sends.values()) send = earlier(send, queue.find(receive.tag));
    }
    if (send) queueOf(this.sends, send).remove(send);
    else queueOf(this.receives, receive).push(receive);
    return send;
  }
}

function earlier<Item extends Envelope>(one: Item | undefined, other: Item | undefined): Item | undefined {
  return one && (!other || one.order < other.order) ? one : other;
}

function queueOf<Item extends Envelope>(queues: Map<number, Queue<Item>>, { source }: Item): Queue<Item> {
  let queue = queues.get(source);
  if (!queue) {
    queue = new Queue();
    queues.set(source, queue);
  }
  return queue;
}
