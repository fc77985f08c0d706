import * as v from "valibot";

export const credentialSettingsEntries = {
  /** A line for the shell, such as `oidc-token wlcg`, which prints an access token. */
  tokenCommand: v.optional(v.pipe(v.string(), v.trim(), v.nonEmpty())),
};

export interface CredentialSettings {
  readonly tokenCommand?: string;
}
