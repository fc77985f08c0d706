import { BrokerError } from "../../model/errors.ts";

/** Puts the name of a request's field before whatever the work finds wrong with it. */
export async function inField<Result>(field: string, work: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (cause) {
    if (!(cause instanceof BrokerError)) throw cause;
    // 404 would tell the client that it has the wrong address.
    const code = cause.code === "not-found" ? "invalid-input" : cause.code;
    throw new BrokerError(code, `${field}: ${cause.message}`, { cause, suggestion: cause.suggestion });
  }
}
