import type { InferredOptionTypes } from "yargs";
import type { BrokerOptions } from "../../broker/options.ts";
import { BrokerError } from "../../model/errors.ts";
import { toggle, value } from "./kinds.ts";

const group = "Credentials:";

/** ARC 7's choices of how to authenticate and whom to trust. */
export const connectionFlags = {
  "x509-authentication": { ...toggle(undefined, "Use the proxy alone"), group },
  "token-authentication": { ...toggle(undefined, "Use the token alone"), group },
  "no-authentication": { ...toggle(undefined, "Use no credential"), group },
  gridca: { ...toggle(undefined, "Trust the grid's authorities (the default)"), group },
  systemca: { ...toggle(undefined, "Trust the system's authorities"), group },
  allowinsecureconnection: { ...toggle(undefined, "Do not verify sites"), group },
} as const;

export const delegationFlags = {
  "x509-delegation": { ...toggle("X", "Delegate the proxy"), group },
  "token-delegation": { ...toggle("K", "Delegate the token"), group },
  "no-delegation": { ...toggle("n", "Delegate nothing"), group },
} as const;

export const jobListFlag = { joblist: value("j", "ARC's job list (default ~/.arc/jobs.dat)") } as const;

export type ConnectionArguments = Partial<
  InferredOptionTypes<typeof connectionFlags & typeof delegationFlags & typeof jobListFlag>
>;

export function connectionOf(
  args: ConnectionArguments,
): Pick<BrokerOptions, "authentication" | "delegation" | "trust"> {
  return {
    authentication: chosen(args, {
      "x509-authentication": "x509",
      "token-authentication": "token",
      "no-authentication": "none",
    }),
    delegation: chosen(args, { "x509-delegation": "x509", "token-delegation": "token", "no-delegation": "none" }),
    trust: args.allowinsecureconnection ? "insecure" : chosen(args, { gridca: "grid", systemca: "system" }),
  };
}

/** The meaning of whichever of several exclusive flags was given. */
export function chosen<const Meaning>(args: object, meanings: Readonly<Record<string, Meaning>>): Meaning | undefined {
  const given = Object.entries(meanings).filter(([flag]) => Reflect.get(args, flag));
  if (given.length > 1) {
    throw new BrokerError("invalid-input", `${given.map(([flag]) => `--${flag}`).join(" and ")} exclude each other`);
  }
  return given[0]?.[1];
}
