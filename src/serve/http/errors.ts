import { BrokerError, type ErrorCode, type Warn, type Warning } from "../../model/errors.ts";
import { STATUSES } from "../api/statuses.ts";

/** An error for which HTTP has a more exact status than its code's usual one. */
export class Refusal extends BrokerError {
  constructor(
    readonly status: number,
    code: ErrorCode,
    message: string,
    readonly headers: Readonly<Record<string, string>> = {},
  ) {
    super(code, message);
  }
}

/** Headers of every reply but the dashboard's: whatever a user or a site put into it, no browser will run it. */
export const INERT = {
  "cache-control": "no-store",
  "content-security-policy": "default-src 'none'; frame-ancestors 'none'; sandbox",
  "x-content-type-options": "nosniff",
} as const;

export function jsonResponse(document: unknown, status = 200, headers: Refusal["headers"] = {}): Response {
  return new Response(JSON.stringify(document), {
    status,
    headers: { ...INERT, "content-type": "application/json", ...headers },
  });
}

/** The service's own faults may name its files or its database, so only the operator hears the details. */
export function errorResponse(error: unknown, warnOperator: Warn, warnings: readonly Warning[] = []): Response {
  if (!(error instanceof BrokerError) || error.code === "store-failed") {
    const code = error instanceof BrokerError ? error.code : "internal";
    warnOperator({ code, message: error instanceof Error ? (error.stack ?? error.message) : String(error) });
    return jsonResponse({ error: { code, message: "the service failed; its operator's log says why" } }, 500);
  }
  const { code, message, location, suggestion } = error;
  const { status = STATUSES[code], headers }: Partial<Refusal> = error instanceof Refusal ? error : {};
  const problem = { error: { code, message, location, suggestion }, ...(warnings.length > 0 && { warnings }) };
  return jsonResponse(problem, status, headers);
}

export function invalidToken(): Refusal {
  const challenge = { "www-authenticate": 'Bearer realm="arcbroker"' };
  return new Refusal(401, "credentials", "the service's token is missing, unknown, expired or revoked", challenge);
}

export function shuttingDown(): Refusal {
  return new Refusal(503, "unreachable", "the service is shutting down", { connection: "close" });
}
