import { resolve } from "node:path";
import { brokerHome } from "../../io/disk/home.ts";
import { packagePath } from "../../io/disk/package.ts";
import type { BrokerEvent } from "../../model/events.ts";
import { jobIdOf } from "../../model/task.ts";
import { defineCommand } from "../command.ts";
import { withBroker } from "../command-env.ts";
import { connectionFlags, delegationFlags, jobListFlag } from "../flags/connection.ts";
import { figure, toggle, value } from "../flags/kinds.ts";
import { lastingOptionsOf } from "../flags/watching.ts";
import { outlastHangUp } from "../jobs/detach.ts";
import { print, printJson } from "../output.ts";
import { formatLocalTime } from "../render/status.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .options({
        once: toggle(undefined, "Do one round and exit, as from cron"),
        interval: figure(undefined, "Seconds between rounds"),
        fetch: value(undefined, "Fetch each finished job's outputs into a folder under this one"),
        "systemd-unit": toggle(undefined, "Print a systemd user unit that runs the agent with these options"),
        ...jobListFlag,
        ...connectionFlags,
        ...delegationFlags,
      })
      .example("arcbroker agent --fetch ~/results", "Look after all jobs until interrupted")
      .example("arcbroker agent --systemd-unit > ~/.config/systemd/user/arcbroker.service", ""),

  async run(args, context) {
    if (args.systemdUnit) {
      print(systemdUnit(lastingOptionsOf(args)));
      return 0;
    }
    outlastHangUp();
    const outputDirectory = args.fetch && resolve(args.fetch);
    return withBroker(args, context, async ({ broker, signal }) => {
      if (!args.json) broker.subscribe(logChange);
      await broker.runAgent({ once: args.once, intervalSeconds: args.interval, outputDirectory, signal });
      if (args.json) printJson({ tasks: await broker.count() });
      return 0;
    });
  },
});

function logChange(event: BrokerEvent): void {
  if (event.type !== "task") return;
  const { task } = event;
  print(`${formatLocalTime(task.updatedAt)} ${jobIdOf(task)} ${task.state}${task.reason ? `: ${task.reason}` : ""}`);
}

function systemdUnit(options: readonly string[]): string {
  // systemd reads C-style quoting, and expands % everywhere and $ in commands.
  const quoted = (word: string): string => JSON.stringify(word).replaceAll("%", "%%");
  const command = [process.execPath, packagePath("dist", "arcbroker.js"), "agent", ...options];
  return `[Unit]
Description=arcbroker agent

[Service]
Environment=${quoted(`ARCBROKER_HOME=${brokerHome(process.env)}`)}
ExecStart=${command.map((word) => quoted(word).replaceAll("$", "$$$$")).join(" ")}
Restart=on-failure
RestartSec=30

[Install]
WantedBy=default.target`;
}
