import { chunksOf } from "../../model/collections.ts";
import { markerIn } from "./gate.ts";
import type { RestApi } from "./rest.ts";
import { generalState } from "./states.ts";
import { liveStates } from "./status.ts";

const DESCRIPTIONS_AT_ONCE = 24;

type Find = (
  markers: readonly string[],
  isKnown: (id: string) => boolean,
  signal?: AbortSignal,
) => Promise<Map<string, string>>;

/** Finds job IDs by marker. It costs a request for each job examined, so it stops early and reads none twice. */
export function createFinder(api: RestApi): Find {
  const markerById = new Map<string, string | undefined>();

  async function markerOf(id: string, signal?: AbortSignal): Promise<string | undefined> {
    if (markerById.has(id)) return markerById.get(id);
    const description = await api.diagnose(id, "description", signal);
    if (description) markerById.set(id, markerIn(description));
    return markerById.get(id);
  }

  return async (markers, isKnown, signal) => {
    const wanted = new Set(markers);
    const found = new Map<string, string>();
    const live = await liveStates(api, signal);
    for (const id of markerById.keys()) if (!live.has(id)) markerById.delete(id);
    // A job whose creation went unanswered has not been released, so those that still wait come first.
    const isPastWaiting = (id: string): number =>
      Number(!["Accepted", "Preparing"].includes(generalState(live.get(id) ?? "")));
    const suspects = [...live.keys()].filter((id) => !isKnown(id)).sort((a, b) => isPastWaiting(a) - isPastWaiting(b));
    for (const ids of chunksOf(suspects, DESCRIPTIONS_AT_ONCE)) {
      if (found.size === wanted.size) break;
      for (const { id, marker } of await Promise.all(
        ids.map(async (id) => ({ id, marker: await markerOf(id, signal) })),
      )) {
        if (marker && wanted.has(marker)) found.set(marker, id);
      }
    }
    return found;
  };
}
