import type { Environment } from "../io/disk/home.ts";
import { runProgram } from "../io/running/program.ts";
import { BrokerError, type Warn } from "../model/errors.ts";
import { MINUTE, systemClock } from "../model/time.ts";
import type { CredentialSettings } from "./settings.ts";
import { checkedToken, claimsOf } from "./token.ts";
import { type AccessToken, createTokenSource, type TokenSource } from "./token-source.ts";

const TIMEOUT_SECONDS = MINUTE;
const MAX_OUTPUT_BYTES = 64 * 1024;
/** For a token that does not say when it expires. */
const ASSUMED_LIFE_SECONDS = 2 * MINUTE;

/** Credentials are looked up for every call, and the command must not run as often. */
const sources = new WeakMap<CredentialSettings, TokenSource>();

export function commandTokenSource(settings: CredentialSettings, environment: Environment, warn?: Warn): TokenSource {
  const { tokenCommand = "" } = settings;
  const renew = (): Promise<AccessToken> => runTokenCommand(tokenCommand, environment);
  const source = sources.get(settings) ?? createTokenSource({ renew, warn, now: systemClock });
  sources.set(settings, source);
  return source;
}

async function runTokenCommand(command: string, environment: Environment): Promise<AccessToken> {
  const signal = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
  const options = { environment, signal, maxBytes: MAX_OUTPUT_BYTES, name: "tokenCommand" };
  const { output, failure } = await runProgram(["/bin/sh", "-c", command], options);
  if (signal.aborted) throw new BrokerError("credentials", `tokenCommand did not end in ${TIMEOUT_SECONDS} s`);
  if (failure) throw new BrokerError("credentials", failure);
  const token = checkedToken(output.trim(), "the output of tokenCommand");
  const obtainedAt = systemClock();
  const { expiresAt = obtainedAt + ASSUMED_LIFE_SECONDS } = claimsOf(token);
  if (expiresAt <= obtainedAt) throw new BrokerError("credentials", "tokenCommand printed a token that has expired");
  return { token, obtainedAt, expiresAt };
}
