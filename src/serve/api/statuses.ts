import type { ErrorCode } from "../../model/errors.ts";

export const STATUSES: Readonly<Record<ErrorCode, number>> = {
  "invalid-input": 400,
  // 401 is for the service's own token; these are the grid's credentials.
  credentials: 403,
  forbidden: 403,
  "not-found": 404,
  conflict: 409,
  "limit-exceeded": 413,
  unsupported: 422,
  "policy-failed": 422,
  "store-failed": 500,
  refused: 502,
  "bad-reply": 502,
  unreachable: 503,
  "outcome-unknown": 504,
};

export function isErrorCode(code: string): code is ErrorCode {
  return Object.hasOwn(STATUSES, code);
}
