import type { BrokerEvent } from "../model/events.ts";

type Listener = (event: BrokerEvent) => void;

/** Hands each event to its owner's listeners alone. One without an owner is for the operator, and reaches nobody. */
export interface Audience {
  readonly tell: Listener;
  /** Returns the function that ends the listening. */
  listen(owner: string, listener: Listener): () => void;
}

export function createAudience(): Audience {
  const listeners = new Map<string | undefined, Set<Listener>>();
  return {
    tell(event) {
      for (const listener of listeners.get(event.owner) ?? []) listener(event);
    },
    listen(owner, listener) {
      const own = listeners.get(owner) ?? new Set();
      listeners.set(owner, own.add(listener));
      return () => void own.delete(listener);
    },
  };
}
