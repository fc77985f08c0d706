import { join } from "node:path";
import { readTextFile, unlessMissing, writeFileAtomically } from "../../io/disk/files.ts";
import { validate } from "../../io/text/validate.ts";
import { BrokerError, failureOf, messageOf } from "../../model/errors.ts";
import { formatBytes } from "../../model/format.ts";
import type { Clock } from "../../model/time.ts";
import { BUNDLE_FILE, type Bundle, bundleSchema, MAX_BUNDLE_BYTES } from "./bundle.ts";
import { sealBundle, verifyBundle } from "./envelope.ts";
import { readKeyFile } from "./key-file.ts";
import type { SigningKey } from "./keys.ts";
import { type Manifest, readManifest } from "./manifest.ts";

export interface PublishOptions {
  readonly keyFile: string;
  /** The folder that the web server serves. */
  readonly out: string;
  /** One more than that of the bundle in `out`, unless given. */
  readonly version?: number;
  readonly now: Clock;
  /** Throws if a script would fail for the members. */
  checkScripts(manifest: Manifest): Promise<void>;
}

export interface Publication {
  readonly bundle: Bundle;
  readonly file: string;
  readonly publicKey: string;
}

/** Checks and signs a channel's folder. Until all of it is in order, the published bundle stays as it was. */
export async function publishChannel(folder: string, options: PublishOptions): Promise<Publication> {
  const key = await readKeyFile(options.keyFile);
  const manifest = await readManifest(folder);
  const file = join(options.out, BUNDLE_FILE);
  const version = nextVersion(await publishedBefore(file, key), manifest, options.version);
  const bundle = bundleOf(manifest, version, Math.floor(options.now()));
  const text = sealBundle(bundle, key);
  if (Buffer.byteLength(text) > MAX_BUNDLE_BYTES) {
    throw new BrokerError("limit-exceeded", `the bundle would be larger than ${formatBytes(MAX_BUNDLE_BYTES)}`);
  }
  await options.checkScripts(manifest);
  await writeFileAtomically(file, text, 0o644).catch((cause) => {
    throw new BrokerError("invalid-input", `cannot write ${file}: ${messageOf(cause)}`, { cause });
  });
  return { bundle, file, publicKey: key.publicKey };
}

/** Fails where members who hold the last bundle would refuse one signed with this key. */
async function publishedBefore(file: string, key: SigningKey): Promise<Bundle | undefined> {
  const text = await unlessMissing(readTextFile(file, MAX_BUNDLE_BYTES));
  if (text === undefined) return undefined;
  const suggestion = "use the channel's newest key, or remove that file to start a new channel";
  const lineage = [...key.rotations.map(({ from }) => from), key.publicKey];
  let previous: ReturnType<typeof verifyBundle>;
  try {
    previous = verifyBundle(text, lineage[0] ?? key.publicKey);
  } catch (cause) {
    throw new BrokerError("conflict", `cannot follow ${file}: ${failureOf(cause).message}`, { cause, suggestion });
  }
  if (lineage.includes(previous.key)) return previous.bundle;
  throw new BrokerError("conflict", `this key was replaced by the one that signed ${file}`, { suggestion });
}

function nextVersion(previous: Bundle | undefined, { vo }: Manifest, wanted: number | undefined): number {
  if (!previous) return wanted ?? 1;
  if (previous.vo !== vo) {
    throw new BrokerError("conflict", `the published bundle is of ${previous.vo}, not ${vo}`, {
      suggestion: "give each channel a folder of its own",
    });
  }
  if (wanted !== undefined && wanted <= previous.version) {
    throw new BrokerError("conflict", `version ${previous.version} is published, so members would refuse ${wanted}`);
  }
  return wanted ?? previous.version + 1;
}

function bundleOf(manifest: Manifest, version: number, publishedAt: number): Bundle {
  const bundle = {
    vo: manifest.vo,
    version,
    publishedAt,
    expiresAt: publishedAt + manifest.validForSeconds,
    default: manifest.default,
    policies: manifest.policies.map(({ name, source, parameters }) => ({ name, script: source, parameters })),
    taskTypes: manifest.taskTypes.map(({ fields, script }) => ({ ...fields, script: script?.source })),
  };
  return validate(bundleSchema, bundle, manifest.file);
}
