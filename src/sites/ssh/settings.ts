import * as v from "valibot";

const SshSiteName = v.pipe(
  v.string(),
  v.regex(/^[a-z0-9][\w.-]{0,252}$/i, "an SSH site's name is made of letters, digits, dots, hyphens and underscores"),
);

/** Nothing that ssh could take for an option, or that its ProxyCommand could pass to a shell. */
export const SshDestination = v.pipe(
  v.string(),
  v.maxLength(300),
  v.regex(/^(\w[\w.-]*@)?(\w[\w.-]*|\[[\da-f:]+\])(:\d{1,5})?$/i, "expected host, user@host or user@host:port"),
);

export const PartitionName = v.pipe(v.string(), v.regex(/^\w[\w.+-]*$/, "expected the name of a Slurm partition"));

const text = v.pipe(v.string(), v.nonEmpty("must not be empty"));

const SshSiteSettings = v.pipe(
  v.strictObject({
    /** The site's name, unless given. */
    host: v.optional(SshDestination),
    /** In place of `~/.ssh/config`. */
    configFile: v.optional(text),
    /** On the host: absolute, or relative to the home there. */
    folder: v.optional(text),
    /** Shell commands that run before each of ours, as to put Slurm on the PATH. */
    setup: v.optional(text),
    /** Cores that are ours whatever else the host is doing. */
    slots: v.optional(v.pipe(v.number(), v.integer(), v.minValue(1))),
    speed: v.optional(v.pipe(v.number(), v.finite(), v.gtValue(0))),
    slurm: v.optional(v.boolean()),
    /** Slurm's default partition, unless given. */
    partitions: v.optional(v.pipe(v.array(PartitionName), v.nonEmpty("must name a partition"))),
    slurmOptions: v.optional(v.array(text)),
    /** Used when a command names no site. */
    default: v.optional(v.boolean()),
  }),
  v.check((site) => site.slurm || !(site.partitions || site.slurmOptions), "Slurm's settings need slurm = true"),
  v.check((site) => !(site.slurm && site.slots), "Slurm knows its own cores, so leave out slots"),
);

export type SshSiteSettings = v.InferOutput<typeof SshSiteSettings>;

export const sshSettingsEntries = {
  ssh: v.optional(v.record(SshSiteName, SshSiteSettings), {}),
};
