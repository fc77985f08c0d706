import type { Warn } from "../model/errors.ts";
import type { BrokerEvent, Emit } from "../model/events.ts";

type Listener = (event: BrokerEvent) => void;

export interface Events {
  readonly emit: Emit;
  /** For warnings that concern no owner in particular. */
  readonly warn: Warn;
  warnOwner(owner: string): Warn;
  subscribe(listener: Listener): () => void;
}

export function createEvents(firstListener?: Listener): Events {
  const listeners = new Set(firstListener ? [firstListener] : []);
  const emit: Emit = (event) => {
    for (const listener of listeners) {
      try {
        listener(event);
      } catch (error) {
        // As EventTarget does: a listener's bug must show, but must not unwind a submission halfway.
        queueMicrotask(() => {
          throw error;
        });
      }
    }
  };
  return {
    emit,
    warn: (warning) => emit({ type: "warning", warning }),
    warnOwner: (owner) => (warning) => emit({ type: "warning", owner, warning }),
    subscribe(listener) {
      const own: Listener = (event) => listener(event);
      listeners.add(own);
      return () => void listeners.delete(own);
    },
  };
}
