import * as v from "valibot";
import { MEGABYTE, sizeSchema } from "../io/text/quantities.ts";

const text = v.pipe(v.string(), v.nonEmpty());
const count = v.pipe(v.number(), v.integer(), v.minValue(1));
const permission = v.optional(v.boolean(), false);

/** For `arcbroker serve`. */
const service = v.strictObject({
  host: v.optional(text, "127.0.0.1"),
  port: v.optional(v.pipe(v.number(), v.integer(), v.minValue(0), v.maxValue(65_535)), 8470),
  certificate: v.optional(text),
  key: v.optional(text),

  /** What requests that name no site get, in place of the broker's defaults. */
  sites: v.optional(v.array(text), []),
  registries: v.optional(v.array(text), []),

  allowLocalSites: permission,
  allowServerFiles: permission,
  allowAnyAddress: permission,

  /** By user: the folders of this machine in which their TES tasks may read and write. */
  folders: v.optional(v.record(v.string(), v.array(v.pipe(text, v.startsWith("/", "must be an absolute path")))), {}),
  /** What TES tasks get that name these images. */
  images: v.optional(v.record(v.string(), text), {}),

  maxBodySize: v.optional(sizeSchema, 32 * MEGABYTE),
  uploadQuota: v.optional(sizeSchema, 10 * 1024 * MEGABYTE),
  storageQuota: v.optional(sizeSchema, 50 * 1024 * MEGABYTE),
  maxJobsPerRequest: v.optional(count, 10_000),
  requestsPerSecond: v.optional(count, 200),
  maxStreams: v.optional(count, 32),
});

/** For commands that use somebody's service. */
const server = v.strictObject({
  url: v.optional(text),
  tokenFile: v.optional(text),
  caFile: v.optional(text),
});

export const serviceSettingsEntries = { service: v.optional(service, {}), server: v.optional(server, {}) };

export type ServiceSettings = v.InferOutput<typeof service>;
