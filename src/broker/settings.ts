import * as v from "valibot";
import { credentialSettingsEntries } from "../credentials/settings.ts";
import { discoverySettingsEntries } from "../discover/settings.ts";
import { unlessMissing } from "../io/disk/files.ts";
import { readTomlFile } from "../io/disk/toml.ts";
import { validate, versionSchema } from "../io/text/validate.ts";
import { monitorSettingsEntries } from "../monitor/settings.ts";
import { peerSettingsEntries } from "../peer/settings.ts";
import { policySettingsEntries } from "../policy/settings.ts";
import { localSettingsEntries } from "../sites/local/settings.ts";
import { sshSettingsEntries } from "../sites/ssh/settings.ts";
import { trackerSettingsEntries } from "../tracker/record/settings.ts";
import { serviceSettingsEntries } from "./service-settings.ts";

const VERSION = 1;
const MAX_BYTES = 4 * 2 ** 20;

export const settingsSchema = v.strictObject({
  version: versionSchema(VERSION),
  /** The name under which a shared store knows this user. */
  owner: v.optional(v.pipe(v.string(), v.nonEmpty())),
  /** Used where a call names none, before the `brokername` of client.conf. */
  policy: v.optional(v.pipe(v.string(), v.nonEmpty())),
  ...credentialSettingsEntries,
  ...policySettingsEntries,
  ...discoverySettingsEntries,
  ...monitorSettingsEntries,
  ...localSettingsEntries,
  ...sshSettingsEntries,
  ...peerSettingsEntries,
  ...trackerSettingsEntries,
  ...serviceSettingsEntries,
});

export type Settings = v.InferOutput<typeof settingsSchema>;

/** A missing file means the defaults. */
export async function readSettings(path: string): Promise<Settings> {
  return validate(settingsSchema, (await unlessMissing(readTomlFile(path, MAX_BYTES))) ?? {}, path);
}

export function checkSettings(settings: unknown): Settings {
  return validate(settingsSchema, settings, "settings");
}
