export type ErrorCode =
  /** A job description, argument, setting or other input is wrong; the message says how. */
  | "invalid-input"
  /** Input or a reply is past one of the documented limits. */
  | "limit-exceeded"
  | "not-found"
  /** The request is valid, but not in the present state of what it names. */
  | "conflict"
  | "credentials"
  /** The caller is known, and may not do this. */
  | "forbidden"
  | "policy-failed"
  | "unsupported"
  /** The request did not reach the service, or changed nothing there, so it can be repeated. */
  | "unreachable"
  /** The service understood the request and said no. */
  | "refused"
  /** The request was sent and its reply was lost, so it may have taken effect. */
  | "outcome-unknown"
  | "bad-reply"
  | "store-failed";

export interface SourceLocation {
  readonly file?: string;
  readonly line?: number;
  readonly column?: number;
}

/** Something that the user should know, and that stops nothing. */
export interface Warning {
  readonly code: string;
  readonly message: string;
  readonly location?: SourceLocation;
}

export type Warn = (warning: Warning) => void;

export interface BrokerErrorOptions {
  readonly cause?: unknown;
  readonly location?: SourceLocation;
  /** What the user can do about it. */
  readonly suggestion?: string;
}

/** What a message shows in place of a secret. */
export const HIDDEN = "[hidden]";
/** A JWT begins with `{"` in Base64. Whoever has quoted one, it is not to be shown. */
const WEB_TOKEN = /\beyJ[\w-]{8,}\.[\w.-]*/g;

/** Every failure that arcbroker expects. Any other exception is a bug. */
export class BrokerError extends Error {
  override readonly name = "BrokerError";
  readonly code: ErrorCode;
  readonly location?: SourceLocation;
  readonly suggestion?: string;

  constructor(code: ErrorCode, message: string, { location, suggestion, ...options }: BrokerErrorOptions = {}) {
    super(message.replace(WEB_TOKEN, HIDDEN), options);
    this.code = code;
    this.location = location;
    this.suggestion = suggestion;
  }
}

/** A failure as plain data, where one item of many fails and the others go on. */
export interface Failure {
  readonly code: ErrorCode;
  readonly message: string;
}

export function hasCode(error: unknown, ...codes: readonly string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Turns an expected error into data. Bugs and cancellation keep propagating. */
export function failureOf(error: unknown): Failure {
  if (!(error instanceof BrokerError)) throw error;
  return { code: error.code, message: formatProblem(error) };
}

/** `file:line:column: message; suggestion`, the form that editors can jump to. */
export function formatProblem(problem: { message: string; location?: SourceLocation; suggestion?: string }): string {
  const { file, line, column } = problem.location ?? {};
  const place = [file, line, column].filter((part) => part !== undefined).join(":");
  const text = problem.suggestion ? `${problem.message}; ${problem.suggestion}` : problem.message;
  return place ? `${place}: ${text}` : text;
}
