import { DEFAULT_PAGE } from "../api/requests.ts";
import type { Handlers, ServiceContext } from "../context.ts";

type Names = "campaigns" | "forget" | "progress" | "summaries" | "summaryCounts" | "avoided" | "startBulk" | "bulks";

/** The operations that name no task, however many they concern. */
export function campaignHandlers({ broker, overview, bulks }: ServiceContext): Handlers<Names> {
  return {
    campaigns: async (query, { call }) => ({ campaigns: await broker.campaigns({ ...query, ...call }) }),
    forget: ({ campaign, ...terms }, { call }) => broker.forget(campaign, { ...terms, ...call }),
    progress: ({ campaign }, { call }) => overview(call, ({ progress }) => progress(campaign)),
    async summaries({ limit = DEFAULT_PAGE, ...query }, { call }) {
      const found = await overview(call, ({ summaries }) => summaries({ ...query, limit }));
      return { summaries: found, next: query.newestFirst ? undefined : found[limit - 1]?.id };
    },
    summaryCounts: (filter, { call }) => overview(call, ({ count }) => count(filter)),
    avoided: async (_, { call }) => ({ avoided: await overview(call, ({ avoided }) => avoided()) }),
    startBulk: async (request, { call }) => ({ bulk: await bulks.start(call.owner, request) }),
    bulks: async (_, { call }) => ({ bulks: bulks.of(call.owner) }),
  };
}
