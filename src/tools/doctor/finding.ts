import { BrokerError, formatProblem } from "../../model/errors.ts";

export type Topic =
  | "settings"
  | "policy"
  | "store"
  | "commands"
  | "credentials"
  | "authorities"
  | "sites"
  | "clock"
  | "monitors"
  | "service";

export interface Finding {
  readonly topic: Topic;
  /** A `problem` stops some work now; a `warning` may later, or may be meant. */
  readonly status: "ok" | "warning" | "problem";
  readonly message: string;
  /** Every warning and problem has one. */
  readonly remedy?: string;
}

export function ok(topic: Topic, message: string): Finding {
  return { topic, status: "ok", message };
}

export function warning(topic: Topic, message: string, remedy: string): Finding {
  return { topic, status: "warning", message, remedy };
}

export function problem(topic: Topic, message: string, remedy: string): Finding {
  return { topic, status: "problem", message, remedy };
}

/** An expected error becomes the finding, with `remedy` unless it suggests its own. */
export async function examine(
  topic: Topic,
  remedy: string,
  check: () => Promise<readonly Finding[]> | readonly Finding[],
): Promise<readonly Finding[]> {
  try {
    return await check();
  } catch (error) {
    if (!(error instanceof BrokerError)) throw error;
    const { message, location, suggestion = remedy } = error;
    return [problem(topic, formatProblem({ message, location }), suggestion)];
  }
}
