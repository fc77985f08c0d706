import type { Command } from "./command.ts";

export interface CatalogueEntry {
  /** In yargs's notation; the first word is the command's name. */
  readonly usage: string;
  readonly summary: string;
  // biome-ignore lint/suspicious/noExplicitAny: each command has arguments of its own type.
  load(): Promise<{ readonly default: Command<any> }>;
}

/** A word that only gathers other commands, as in `arcbroker policy list`. */
export interface CatalogueGroup extends Omit<CatalogueEntry, "load"> {
  subcommands(): Promise<readonly CatalogueEntry[]>;
}

export type Catalogue = readonly (CatalogueEntry | CatalogueGroup)[];

export const COMMANDS: Catalogue = [
  { usage: "sub [files..]", summary: "Broker and submit jobs", load: () => import("./commands/sub.ts") },
  {
    usage: "run [command..]",
    summary: "Run a command as a job, and show its output",
    load: () => import("./commands/run.ts"),
  },
  {
    usage: "rank [files..]",
    summary: "Show where jobs would go and why, and submit nothing",
    load: () => import("./commands/rank.ts"),
  },
  {
    usage: "types",
    summary: "Keep task types, which estimate run times",
    subcommands: async () => (await import("./commands/types/commands.ts")).TYPE_COMMANDS,
  },
  {
    usage: "status [campaign]",
    summary: "Show how far campaigns are, and what failed",
    load: () => import("./commands/status.ts"),
  },
  {
    usage: "wait <campaign>",
    summary: "See a campaign through, and fetch its results",
    load: () => import("./commands/wait.ts"),
  },
  {
    usage: "send <campaign>",
    summary: "Send a campaign's held jobs now",
    load: () => import("./commands/send.ts"),
  },
  {
    usage: "rerun <campaign>",
    summary: "Run a campaign's failed jobs again, with today's files",
    load: () => import("./commands/rerun.ts"),
  },
  {
    usage: "forget <campaign>",
    summary: "Remove a campaign from the sites and from this machine",
    load: () => import("./commands/forget.ts"),
  },
  { usage: "stat [jobs..]", summary: "Show the state of jobs", load: () => import("./commands/stat.ts") },
  { usage: "get [jobs..]", summary: "Fetch the results of ended jobs", load: () => import("./commands/get.ts") },
  { usage: "cat [jobs..]", summary: "Print a job's output so far", load: () => import("./commands/cat.ts") },
  { usage: "kill [jobs..]", summary: "Stop jobs", load: () => import("./commands/kill.ts") },
  { usage: "clean [jobs..]", summary: "Remove ended jobs from their sites", load: () => import("./commands/clean.ts") },
  { usage: "resub [jobs..]", summary: "Stop jobs and broker them again", load: () => import("./commands/resub.ts") },
  {
    usage: "resume [jobs..]",
    summary: "Continue failed jobs where they stopped",
    load: () => import("./commands/resume.ts"),
  },
  { usage: "renew [jobs..]", summary: "Give jobs the present credential", load: () => import("./commands/renew.ts") },
  { usage: "sync", summary: "Find your jobs at sites, and track them", load: () => import("./commands/sync.ts") },
  { usage: "info [sites..]", summary: "Show sites and their load", load: () => import("./commands/info.ts") },
  {
    usage: "agent",
    summary: "Watch jobs, and release, move and retry them",
    load: () => import("./commands/agent.ts"),
  },
  { usage: "resolve <job>", summary: "Print where a job is now", load: () => import("./commands/resolve.ts") },
  {
    usage: "history [job]",
    summary: "Show where a job has been, and why",
    load: () => import("./commands/history.ts"),
  },
  {
    usage: "reproduce <job> [folder]",
    summary: "Lay a job's folder out here, with a script that runs it",
    load: () => import("./commands/reproduce.ts"),
  },
  { usage: "pin [jobs..]", summary: "Keep jobs from being moved", load: () => import("./commands/pin.ts") },
  { usage: "unpin [jobs..]", summary: "Let jobs be moved again", load: () => import("./commands/unpin.ts") },
  {
    usage: "peers [names..]",
    summary: "Show the connections with other brokers",
    load: () => import("./commands/peers.ts"),
  },
  { usage: "probe", summary: "Measure links, and show monitors' figures", load: () => import("./commands/probe.ts") },
  {
    usage: "predict [command..]",
    summary: "Find the fastest machines for an MPI program, and launch it",
    load: () => import("./commands/predict.ts"),
  },
  {
    usage: "parse <file>",
    summary: "Check a job file and show how it is read",
    load: () => import("./commands/parse.ts"),
  },
  {
    usage: "simulate <scenario>",
    summary: "Compare policies on a workload log, without a grid",
    load: () => import("./commands/simulate.ts"),
  },
  {
    usage: "proxy",
    summary: "Make or show a proxy certificate",
    load: () => import("./commands/proxy.ts"),
  },
  { usage: "login [issuer]", summary: "Get tokens from your VO", load: () => import("./commands/login.ts") },
  { usage: "logout", summary: "Revoke and forget the login", load: () => import("./commands/logout.ts") },
  { usage: "ls <urls..>", summary: "List files in storage", load: () => import("./commands/storage/ls.ts") },
  { usage: "cp <paths..>", summary: "Copy files to or from storage", load: () => import("./commands/storage/cp.ts") },
  { usage: "rm <urls..>", summary: "Delete files in storage", load: () => import("./commands/storage/rm.ts") },
  { usage: "mkdir <urls..>", summary: "Make folders in storage", load: () => import("./commands/storage/mkdir.ts") },
  { usage: "serve", summary: "Offer the broker over HTTP", load: () => import("./commands/serve.ts") },
  {
    usage: "token",
    summary: "Issue, list and revoke the service's tokens",
    subcommands: async () => (await import("./commands/token/commands.ts")).TOKEN_COMMANDS,
  },
  {
    usage: "policy",
    summary: "List, write, test and share policies",
    subcommands: async () => (await import("./commands/policy/commands.ts")).POLICY_COMMANDS,
  },
  {
    usage: "plugin",
    summary: "Give ARC's own arcsub these policies",
    subcommands: async () => (await import("./commands/plugin/commands.ts")).PLUGIN_COMMANDS,
  },
  {
    usage: "doctor",
    summary: "Check credentials, settings, sites and monitors",
    load: () => import("./commands/doctor.ts"),
  },
  {
    usage: "completion <shell>",
    summary: "Print a completion script for bash or zsh",
    load: () => import("./commands/completion.ts"),
  },
];
