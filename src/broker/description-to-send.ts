import { writeAdl } from "../describe/adl/write.ts";
import { prepareJobs } from "../describe/prepare.ts";
import { bindJob } from "../match/bind.ts";
import type { Decision } from "../model/decision.ts";
import type { Job } from "../model/job.ts";
import type { Target } from "../model/target.ts";
import { launched } from "../sites/launcher/launcher.ts";

/** The ADL for the decision's first choice, short of what only a real submission adds: its marker and delegation. */
export async function descriptionToSend(
  job: Job,
  { alternative, ranked: [best] }: Decision,
  { targets, directory }: { readonly targets: readonly Target[]; readonly directory: string },
): Promise<{ readonly site: string; readonly description: string } | undefined> {
  const target = targets.find(({ site, queue }) => site === best?.site && queue === best.queue);
  const variant = alternative === undefined ? job : job.alternatives?.[alternative];
  if (!target || !variant) return undefined;
  const prepared = await prepareJobs([variant], directory);
  return {
    site: target.site,
    description: writeAdl(prepared.map((one) => launched(bindJob(one, target), { fetchesUrls: true, target }))),
  };
}
