import { formatCount } from "../../model/format.ts";
import { diagnose } from "../../tools/doctor/doctor.ts";
import type { Finding } from "../../tools/doctor/finding.ts";
import { defineCommand } from "../command.ts";
import { connectionFlags, connectionOf } from "../flags/connection.ts";
import { selectionOf, siteFlags } from "../flags/sites.ts";
import { print, printJson, printWarning } from "../output.ts";
import { withProgress } from "../progress.ts";

export default defineCommand({
  options: (parser) =>
    parser
      .options({ ...siteFlags, ...connectionFlags })
      .example("$0 doctor", "Check this installation, and every configured site and monitor")
      .example("$0 doctor -C ce.example.org", "Check that site in their place"),

  async run(args, { signal }) {
    const connection = connectionOf(args);
    const diagnosis = diagnose({
      ...connection,
      connect: async (configuration) =>
        (await import("../../serve/client/remote-broker.ts")).openRemoteBroker(configuration, connection),
      clientConf: args.conffile,
      timeoutSeconds: args.timeout,
      selection: selectionOf(args),
      // The findings tell of the monitors.
      onEvent: (event) =>
        event.type === "warning" && !event.warning.code.startsWith("monitor-") && printWarning(event.warning),
      signal,
    });
    const findings = await withProgress(() => "Checking", diagnosis);
    const count = (wanted: Finding["status"]): number => findings.filter(({ status }) => status === wanted).length;
    if (args.json) printJson({ findings });
    else {
      const summary = `${formatCount(count("problem"), "problem")}, ${formatCount(count("warning"), "warning")}`;
      print(findings.map(formatFinding).join("\n"), "", summary);
    }
    return count("problem") > 0 ? 1 : 0;
  },
});

function formatFinding({ status, topic, message, remedy }: Finding): string {
  const heading = `${(status === "ok" ? status : status.toUpperCase()).padEnd(9)}${topic.padEnd(13)}`;
  return `${heading}${message}${remedy ? `\n${" ".repeat(heading.length)}To mend: ${remedy}` : ""}`;
}
