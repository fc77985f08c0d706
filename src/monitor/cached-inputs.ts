import type { Ask } from "../io/net/gather.ts";
import { sumOf } from "../model/collections.ts";
import type { Warn } from "../model/errors.ts";
import type { Job } from "../model/job.ts";

/** Which of these URLs one site has cached, with their sizes in bytes. */
export type CacheCheck = (urls: readonly string[], signal?: AbortSignal) => Promise<ReadonlyMap<string, number>>;

/** By site. Sites that hold none of a job's inputs, or did not answer, are left out. */
export type CachedBytes = Readonly<Record<string, number>>;

/** For each job in order, the bytes of its remote inputs that each site has. Asks each site once for the whole batch. */
export async function findCachedBytes(
  jobs: readonly Job[],
  checks: ReadonlyMap<string, CacheCheck>,
  { ask, warn }: { ask: Ask; warn: Warn },
): Promise<CachedBytes[]> {
  const urlsByJob = jobs.map(cacheableUrls);
  const urls = [...new Set(urlsByJob.flat())];
  if (urls.length === 0) return jobs.map(() => ({}));

  const holdings = await Promise.all(
    [...checks].map(async ([site, check]) => {
      const outcome = await ask({
        id: `cached-inputs:${site}`,
        cacheSeconds: 0,
        unshared: true,
        ask: async ({ signal }) => [...(await check(urls, signal))],
      });
      if (!outcome.failure) return { site, sizes: new Map(outcome.answer) };
      warn({ code: "cache-check-failed", message: `cannot tell what ${site} has cached: ${outcome.failure.message}` });
      return { site, sizes: new Map<string, number>() };
    }),
  );
  const holders = holdings.filter(({ sizes }) => sizes.size > 0);
  return urlsByJob.map((own) =>
    Object.fromEntries(
      holders
        .map(({ site, sizes }) => [site, sumOf(own, (url) => sizes.get(url) ?? 0)] as const)
        .filter(([, bytes]) => bytes > 0),
    ),
  );
}

/** With `cache=no` or `cache=renew` the site downloads a file whatever it holds. */
function cacheableUrls({ inputs }: Job): string[] {
  return inputs.flatMap(({ source }) =>
    source.kind === "remote" && !["no", "renew"].includes(source.options?.cache ?? "") ? [source.url] : [],
  );
}
