import { now, requestJson } from "../lib/api.js";
import { element, render, tag } from "../lib/dom.js";
import { formatDuration } from "../lib/format.js";
import { keepFresh } from "../lib/refresher.js";
import { badge, muted } from "./parts.js";

const SHORT_LIFE_SECONDS = 3600;

export function showAccount() {
  async function refresh(signal) {
    const { owner, identity } = await requestJson("account", { signal });
    render(element("account"), credential(identity), tag("b", {}, owner));
  }
  // The panels report the same failures.
  return keepFresh(refresh, { everyMs: 60_000, problem: tag("p") });
}

export function showConnection(isLive) {
  render(element("connection"), isLive ? badge("Live", "good") : badge("Reconnecting", "warning"));
}

function credential(identity) {
  if (!identity) return muted("no grid credential");
  if (identity.expiresAt === undefined) return undefined;
  const secondsLeft = identity.expiresAt - now();
  if (secondsLeft <= 0) return badge("grid credential expired", "bad");
  const text = `grid credential: ${formatDuration(secondsLeft)} left`;
  return secondsLeft < SHORT_LIFE_SECONDS ? badge(text, "warning") : muted(text);
}
