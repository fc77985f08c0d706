import type { EpochSeconds } from "../../../model/time.ts";
import type { Bundle } from "../../../policy/channels/bundle.ts";
import type { Channel } from "../../../policy/channels/subscriptions.ts";
import type { GlobalArguments } from "../../command.ts";
import { print, printJson } from "../../output.ts";

export const VO_ARGUMENT = { type: "string", demandOption: true, describe: "The VO's name" } as const;
export const NO_CHANNELS = "You follow no VO; see arcbroker policy subscribe --help";

export function reportChannel(channel: Channel, { json }: GlobalArguments): number {
  if (json) printJson(channelDocument(channel));
  else print(...channelLines(channel));
  return 0;
}

export function channelDocument({ bundle, url, key, pinnedVersion, versions, checkedAt }: Channel): object {
  return { ...bundleDocument(bundle), url, key, pinned: pinnedVersion !== undefined, versions, checkedAt };
}

export function bundleDocument({ policies, taskTypes, ...fields }: Bundle): object {
  return { ...fields, policies: policies.map(({ name }) => name), taskTypes: taskTypes.map(({ name }) => name) };
}

export function channelLines({ bundle, url, key, pinnedVersion, versions }: Channel): string[] {
  return [
    `${bundle.vo}: version ${bundle.version}${pinnedVersion === undefined ? "" : ", pinned"}`,
    ...bundleLines(bundle),
    `  Versions held: ${versions.join(", ")}`,
    `  From:          ${url}`,
    `  Key:           ${key}`,
  ];
}

export function bundleLines({ vo, policies, taskTypes, expiresAt, default: defaultName }: Bundle): string[] {
  const names = policies.map(({ name }) => `${vo}/${name}${name === defaultName ? " (default)" : ""}`);
  return [
    `  Policies:      ${names.join(", ") || "none"}`,
    ...(taskTypes.length > 0 ? [`  Task types:    ${taskTypes.map(({ name }) => name).join(", ")}`] : []),
    `  Expires:       ${formatMinute(expiresAt)}`,
  ];
}

function formatMinute(time: EpochSeconds): string {
  return `${new Date(time * 1000).toISOString().slice(0, 16).replace("T", " ")} UTC`;
}
