import { posix } from "node:path";
import type { RankOptions } from "../../broker/broker.ts";
import { choosePolicy, namesSites } from "../../broker/brokering.ts";
import { TERMS, termsOf } from "../../broker/terms.ts";
import { membersOf } from "../../describe/array.ts";
import { requireWork } from "../../describe/check.ts";
import { completeJobs } from "../../describe/prepare.ts";
import { jobsOfRecipe, tableOf, withRowsSeen } from "../../describe/recipe.ts";
import { mapValues } from "../../model/collections.ts";
import type { Decision } from "../../model/decision.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Job } from "../../model/job.ts";
import type { Recipe } from "../../model/recipe.ts";
import { surveyPolicies } from "../../tools/policies/survey.ts";
import { sourcesOf } from "../../tracker/record/sources.ts";
import type { InputOf } from "../api/operations.ts";
import type { AuthenticatedRequest, Handlers, ServiceContext } from "../context.ts";
import { withoutServerPaths, withSentFiles } from "../guard/inputs.ts";
import { knowsOwners } from "../guard/sites.ts";
import { chunksOfBody } from "../http/input.ts";
import { replyOf } from "./tasks.ts";

type Names = "sites" | "policies" | "rank" | "check" | "upload" | "submit" | "resubmit" | "sync" | "adopt";

const JOBS_SHOWN = 3;
const MAX_KEY_LENGTH = 255;
/** Each gets a line for every target. */
const MAX_JOBS_EXPLAINED = 1000;
/** Looking at a policy means running it, so the list is not made anew for each request. */
const SURVEY_SECONDS = 10;

/** The operations that name sites, policies or files, all of which must pass the guards. */
export function brokeringHandlers(context: ServiceContext): Handlers<Names> {
  const { broker, configuration, guard, uploads, audience, limits, now } = context;
  const { maxJobsPerRequest, uploadQuota, allowServerFiles } = configuration.settings.service;
  let survey: { readonly at: number; readonly policies: ReturnType<typeof surveyPolicies> } | undefined;

  async function guarded(asked: Omit<RankOptions, "owner">, { call }: AuthenticatedRequest): Promise<RankOptions> {
    return { ...call, ...(await guard.selection(asked, call)), policy: guard.policy(asked.policy), fresh: asked.fresh };
  }

  async function jobsIn(
    { description, array, parameters, jobs }: InputOf<"rank">,
    { call: { owner } }: AuthenticatedRequest,
    explains?: boolean,
  ): Promise<{ jobs: readonly Job[]; recipe?: Recipe }> {
    const most = explains ? Math.min(maxJobsPerRequest, MAX_JOBS_EXPLAINED) : maxJobsPerRequest;
    if (jobs && (array ?? parameters) !== undefined)
      throw new BrokerError("invalid-input", "array and parameters go with a description");
    if (jobs && description === undefined) return { jobs: bounded(jobs, most) };
    if (jobs || description === undefined) throw new BrokerError("invalid-input", "give either description or jobs");
    const recipe = { texts: [description], array, table: parameters };
    const table = await tableOf(recipe);
    const members = membersOf(array, table);
    const parsed = await jobsOfRecipe(recipe, members && bounded(members, most));
    for (const warning of parsed.warnings) audience.tell({ type: "warning", owner, warning });
    return { jobs: bounded(parsed.jobs, most), recipe: withRowsSeen(recipe, table?.rows) };
  }

  return {
    sites: async (input, request) => broker.discover(await guarded(input, request)),

    async policies() {
      if (!survey || now() - survey.at > SURVEY_SECONDS)
        survey = { at: now(), policies: surveyPolicies(configuration.home) };
      const usable = (await survey.policies).filter(({ error }) => !error);
      return {
        default: choosePolicy(undefined, configuration).spec,
        policies: usable.map(({ name, origin, description }) => ({ name, origin, description })),
      };
    },

    async rank(input, request) {
      const options = { ...(await guarded(input, request)), inputsElsewhere: true };
      return { decisions: await broker.rank((await jobsIn(input, request, true)).jobs, options) };
    },

    async check(input, request) {
      const jobs = await completeJobs((await jobsIn(input, request)).jobs);
      requireWork(jobs);
      const paths = jobs
        .flatMap(sourcesOf)
        .flatMap((source) => (source.kind === "local" ? posix.normalize(source.path) : []));
      return {
        count: jobs.length,
        jobs: jobs.slice(0, JOBS_SHOWN),
        localInputs: allowServerFiles ? [] : [...new Set(paths)],
      };
    },

    async upload(_, { call, incoming }) {
      const closeStream = limits.openStream(call.owner);
      return uploads.receive(call.owner, chunksOfBody(incoming, uploadQuota)).finally(closeStream);
    },

    async submit(input, request) {
      const { owner } = request.call;
      const { files = [], explain } = input;
      const options = {
        ...termsOf(TERMS.submit, input),
        ...(await guarded(input, request)),
        idempotencyKey: keyOf(request),
      };
      const { recipe = input.recipe, ...read } = await jobsIn(input, request, explain);
      const jobs = await withSentFiles(read.jobs, files, {
        owner,
        uploads,
        allowServerFiles,
      });
      const decided = new Map<string, Decision>();
      const stopListening = audience.listen(owner, (event) => {
        if (explain && event.type === "decision") decided.set(event.decision.id, event.decision);
      });
      const tasks = await broker.submit(jobs, { ...options, recipe }).finally(stopListening);
      const decisions = explain ? tasks.flatMap(({ id, decision }) => decided.get(id) ?? decision ?? []) : undefined;
      return { tasks: tasks.map(withoutServerPaths), decisions };
    },

    async resubmit(input, request) {
      // Without a choice of its own, each task keeps the sites that it was submitted with.
      const sites = namesSites(input) ? await guard.selection(input, request.call) : {};
      const { refs, fresh, files = [] } = input;
      const sender = { owner: request.call.owner, uploads, allowServerFiles };
      const jobs =
        input.jobs &&
        (await mapValues(input.jobs, (all) => withSentFiles(bounded(all, maxJobsPerRequest), files, sender)));
      const options = {
        ...termsOf(TERMS.resubmit, input),
        ...request.call,
        ...sites,
        policy: guard.policy(input.policy),
        fresh,
        jobs,
      };
      return replyOf(await broker.resubmit(refs, options));
    },

    async sync(input, request) {
      const options = await guarded(input, request);
      const { targets } = await broker.discover(options);
      const only = targets.flatMap(({ id, endpoint }) => (knowsOwners(endpoint) ? id : []));
      if (only.length === 0) return { tasks: [] };
      return { tasks: await broker.sync({ ...options, only, fresh: false, collection: input.collection }) };
    },

    async adopt({ jobs, collection }, { call }) {
      return {
        tasks: await broker.adopt(await guard.adoptable(bounded(jobs, maxJobsPerRequest), call), {
          ...call,
          collection,
        }),
      };
    },
  };
}

export function bounded<Item>(jobs: readonly Item[], most: number): readonly Item[] {
  if (jobs.length <= most) return jobs;
  throw new BrokerError("limit-exceeded", `this request may have ${most} jobs, not ${jobs.length}`, {
    suggestion: "send them in parts",
  });
}

function keyOf({ incoming }: AuthenticatedRequest): string | undefined {
  const key = incoming.headers["idempotency-key"]?.toString();
  if (key === undefined || (key !== "" && key.length <= MAX_KEY_LENGTH)) return key;
  throw new BrokerError("invalid-input", `an Idempotency-Key has from 1 to ${MAX_KEY_LENGTH} characters`);
}
