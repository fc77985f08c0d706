import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Broker } from "../broker/broker.ts";
import type { Configuration } from "../broker/configuration.ts";
import { BrokerError } from "../model/errors.ts";
import { createJob } from "../model/job.ts";
import { isFinal, type Task } from "../model/task.ts";
import { type Launch, type LaunchRequest, prepareLaunch } from "../predict/launch/launch.ts";
import { openMpi } from "../predict/launch/open-mpi.ts";
import type { Platform } from "../predict/platform.ts";
import type { HostEntry, PlatformFile } from "../predict/platform-file.ts";
import type { Candidate } from "../predict/predict.ts";
import type { HostSite, Sites } from "../predict/sites.ts";
import { type SurveyOptions, surveyPlatform } from "../predict/survey.ts";
import { createProcessHost } from "../sites/shell/host.ts";
import { createSshSites } from "../sites/ssh/ssh-sites.ts";

/** It plans each site's queue, and explains its scores by the wait that it expects. */
const PLANNING_POLICY = "earliest-finish";

/** What prediction can do with a broker's sites. */
export interface Prediction {
  survey(options: SurveyOptions): Promise<Platform>;
  /** Writes all that `launch` would submit into a folder. */
  emit(candidate: Candidate, request: LaunchRequest, directory: string): Promise<unknown>;
  /** Runs the program as one task. A task that its site did not take is removed, and becomes an error. */
  launch(candidate: Candidate, request: LaunchRequest, collection: string): Promise<Task>;
}

export function openPrediction(
  file: PlatformFile,
  broker: Broker,
  configuration: Configuration,
  signal?: AbortSignal,
): Prediction {
  const sites = sitesOf(broker, configuration, signal);
  const context = { file, sites, mpi: openMpi, environment: configuration.environment };

  async function submit({ job, site }: Launch, collection: string): Promise<Task> {
    const [task] = await broker.submit([job], {
      sites: [site],
      policy: PLANNING_POLICY,
      hold: false,
      collection,
      signal,
    });
    if (task && (task.uri !== undefined || !isFinal(task.state))) return task;
    if (task) await broker.clean([task.id]);
    const reasons = task?.decision?.rejected.map(({ message }) => message).join("; ");
    throw new BrokerError("refused", `${site} did not take the job: ${reasons || task?.reason}`);
  }

  return {
    survey: (options) => surveyPlatform(file, sites, { signal, ...options }),
    emit: (candidate, request, directory) => prepareLaunch(candidate, request, directory, context),
    async launch(candidate, request, collection) {
      // The tracker takes its own copy of a job's files.
      const directory = await mkdtemp(join(tmpdir(), "arcbroker-launch-"));
      try {
        return await submit(await prepareLaunch(candidate, request, directory, context), collection);
      } finally {
        await rm(directory, { recursive: true, force: true });
      }
    },
  };
}

function sitesOf(broker: Broker, configuration: Configuration, signal?: AbortSignal): Sites {
  const { home, settings, environment, timeoutSeconds } = configuration;
  const sshSites = createSshSites({ home, settings: settings.ssh, environment, timeoutSeconds });
  const shell = createProcessHost("this machine", (command) => ["/bin/sh", "-c", command], environment);

  /** A host that names no site is the one of its name in the settings, or else an SSH host of that name. */
  function locate({ name, site }: HostEntry): HostSite {
    const address = site ?? name;
    if (Object.hasOwn(settings.local, address) || /^local:/i.test(address)) return { kind: "local", address, shell };
    if (/^ssh:/i.test(address)) return { kind: "ssh", address, ssh: sshSites.hostAt(address) };
    if (site !== undefined && !Object.hasOwn(settings.ssh, site)) return { kind: "arc", address };
    return locate({ name, site: `ssh://${address}` });
  }

  return {
    locate,
    async discover({ address }) {
      const { targets, failures } = await broker.discover({ sites: [address], signal });
      if (targets.length > 0) return targets;
      throw new BrokerError(failures[0]?.code ?? "not-found", failures[0]?.message ?? `${address} has no queue`);
    },
    async expectedWaitSeconds({ address }, cores) {
      const job = createJob({ executable: "/bin/true", cores });
      const [decision] = await broker.rank([job], { sites: [address], policy: PLANNING_POLICY, signal });
      return decision?.ranked[0]?.components?.waitSeconds;
    },
  };
}
