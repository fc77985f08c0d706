import type { Broker } from "../../broker/broker.ts";
import { sumOf } from "../../model/collections.ts";
import { formatCount } from "../../model/format.ts";
import type { SiteSelection } from "../../model/selection.ts";
import { examine, type Finding, ok, problem } from "./finding.ts";

/** The policy, the store and the sites are then the service's, so it is asked in their place. */
export function examineService(
  connect: () => Promise<Broker>,
  call: SiteSelection & { readonly signal?: AbortSignal },
): Promise<readonly Finding[]> {
  return examine("service", "ask its operator, or check [server] in the settings and ARCBROKER_SERVER", async () => {
    const broker = await connect();
    try {
      const tasks = sumOf(Object.values(await broker.count({ signal: call.signal })), Number);
      const sites = await examine("sites", "ask the service's operator", async () => {
        const { targets } = await broker.discover(call);
        return targets.length > 0
          ? [ok("sites", `the service offers you ${formatCount(targets.length, "queue")}`)]
          : [problem("sites", "the service finds no queue for you", "`arcinfo` says why")];
      });
      return [
        ok("service", `it answers, takes your token, and holds ${formatCount(tasks, "task")} of yours`),
        ...sites,
      ];
    } finally {
      await broker.close();
    }
  });
}
