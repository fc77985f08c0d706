import type { EpochSeconds } from "./time.ts";

/** Who the user is, as far as matching needs to know. It holds no secret. */
export interface Identity {
  readonly subject?: string;
  /** The DN of the authority that issued the user's certificate. */
  readonly authority?: string;
  /** Empty where the credential names none. */
  readonly vos: readonly string[];
  readonly expiresAt?: EpochSeconds;
}

/** Secrets as text, never as paths. They stay in memory and never enter the store. */
export interface Credentials {
  /** The whole proxy file: certificate, key and chain. */
  readonly proxy?: string;
  readonly token?: string;
}
