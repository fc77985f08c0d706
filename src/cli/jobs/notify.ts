import { runProgram } from "../../io/running/program.ts";
import type { Campaign } from "../../model/campaign.ts";
import { failureOf, type Warning } from "../../model/errors.ts";
import type { CommandEnv } from "../command-env.ts";
import { formatProgress } from "../render/campaigns.ts";

/** `stopped`: the watcher gives up on tasks that will not end without their owner's help, or has failed itself. */
type Occasion = "ended" | "paused" | "credential" | "stopped";

const COMMAND_LIMIT_MS = 60_000;
const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;

/** Runs the user's command whenever `watch` meets something that they should hear of, and once when it is over. */
export async function withNotices<Result>(
  command: string | undefined,
  names: readonly string[],
  env: CommandEnv,
  watch: () => Promise<Result>,
): Promise<Result> {
  if (command === undefined) return watch();
  let telling = Promise.resolve();
  const tell = (occasion?: Occasion, message?: string): Promise<void> => {
    telling = telling.then(async () => {
      for (const name of names) await notify(command, name, env, occasion, message);
    });
    return telling;
  };
  const told = new Set<string>();
  const unsubscribe = env.broker.subscribe((event) => {
    if (event.type !== "warning" || !asksForCredential(event.warning) || told.has(event.warning.message)) return;
    told.add(event.warning.message);
    void tell("credential", event.warning.message);
  });
  try {
    const result = await watch();
    await tell();
    return result;
  } catch (error) {
    await (env.signal.aborted ? telling : tell("stopped", failureOf(error).message));
    throw error;
  } finally {
    unsubscribe();
  }
}

const asksForCredential = ({ code }: Warning): boolean => code === "credential-expiring";

function occasionOf({ endedAt, paused }: Partial<Campaign> = {}): Occasion {
  if (endedAt !== undefined) return "ended";
  return paused ? "paused" : "stopped";
}

/** The facts reach the command as data alone, since sites and job files choose some of their words. */
async function notify(
  command: string,
  name: string,
  { broker, warn }: CommandEnv,
  occasion?: Occasion,
  text?: string,
): Promise<void> {
  // A watcher that has lost its store or its service must still be able to say so.
  const [campaign] = await broker.campaigns({ campaign: name }).catch(() => []);
  const event = occasion ?? occasionOf(campaign);
  const message = text ?? (campaign ? formatProgress(campaign) : name);
  const { failure } = await runProgram(["/bin/sh", "-c", command], {
    name: "the command of --notify",
    environment: {
      ...process.env,
      ARCBROKER_EVENT: event,
      ARCBROKER_CAMPAIGN: name,
      ARCBROKER_MESSAGE: message.replaceAll("\0", ""),
      ARCBROKER_TOTAL: String(campaign?.total ?? ""),
      ARCBROKER_FINISHED: String(campaign ? (campaign.counts.finished ?? 0) : ""),
      ARCBROKER_FAILED: String(campaign ? (campaign.counts.failed ?? 0) : ""),
    },
    input: `${JSON.stringify({ event, message, campaign: campaign ?? { name } })}\n`,
    signal: AbortSignal.timeout(COMMAND_LIMIT_MS),
    maxBytes: MAX_OUTPUT_BYTES,
  });
  if (failure) warn({ code: "notify-failed", message: failure });
}
