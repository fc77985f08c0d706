import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { eventually, freePort, needsPrograms } from "./programs.ts";

export const NEEDS_SLURM = {
  skip: needsPrograms("slurmctld", "slurmd", "sshd").skip || (process.getuid() !== 0 && "needs root"),
};

/**
 * A real Slurm on loopback, kept in `folder`. Its node `near` has 4 cores and 2 GPUs that are only a count. The
 * partition `single` adds a node that never answers, and allows one node for each job.
 */
export async function startSlurm(folder) {
  const conf = join(folder, "slurm.conf");
  for (const name of ["state", "spool"]) mkdirSync(join(folder, name), { recursive: true });
  writeFileSync(
    conf,
    `ClusterName=here
     SlurmctldHost=${hostname().split(".")[0]}(127.0.0.1)
     SlurmctldPort=${await freePort()}
     SlurmdPort=${await freePort()}
     CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
     AuthType=auth/none
     CredType=cred/none
     ProctrackType=proctrack/linuxproc
     SelectType=select/cons_tres
     SelectTypeParameters=CR_CPU
     SlurmdParameters=config_overrides
     SchedulerParameters=batch_sched_delay=0,sched_interval=1
     StateSaveLocation=${folder}/state
     SlurmdSpoolDir=${folder}/spool
     SlurmctldPidFile=${folder}/slurmctld.pid
     SlurmdPidFile=${folder}/slurmd.pid
     GresTypes=gpu
     NodeName=near NodeAddr=127.0.0.1 CPUs=4 RealMemory=4096 Gres=gpu:2
     NodeName=far NodeAddr=127.0.0.1 Port=${await freePort()} CPUs=4 RealMemory=4096
     PartitionName=main Nodes=near Default=YES
     PartitionName=single Nodes=near,far MaxNodes=1
     PartitionName=plain Nodes=far\n`.replace(/^ +/gm, ""),
  );
  writeFileSync(join(folder, "cgroup.conf"), "CgroupPlugin=cgroup/v1\n");
  writeFileSync(
    join(folder, "gres.conf"),
    "NodeName=near Name=gpu File=/dev/null\nNodeName=near Name=gpu File=/dev/zero\n",
  );
  const env = { PATH: process.env.PATH, SLURM_CONF: conf };
  const daemons = [
    spawn("slurmctld", ["-D"], { env, stdio: "ignore" }),
    spawn("slurmd", ["-D", "-N", "near"], { env, stdio: "ignore" }),
  ];
  const exits = daemons.map((daemon) => once(daemon, "exit"));
  const run = (line) => execFileSync("sh", ["-c", line], { env, cwd: folder, encoding: "utf8" });
  await eventually(() => run("sinfo -h -n near -p main -o %t || true") === "idle\n", { seconds: 60, everyMs: 500 });
  return {
    /** For a site's `setup`. */
    setup: `export SLURM_CONF=${conf}`,
    run,
    async stop() {
      run("scancel --user root");
      await eventually(() => run("squeue -h") === "");
      for (const daemon of daemons) daemon.kill("SIGKILL");
      await Promise.all(exits);
    },
  };
}
