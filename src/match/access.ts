import type { Identity } from "../model/identity.ts";
import { listed, memoised, type Rule } from "./rule.ts";

/** `/O=Grid/CN=CA` and `CN=CA, O=Grid` are one name. */
function canonicalName(name: string): string {
  return name
    .toLowerCase()
    .split(/[/,] ?(?=[a-z]+=)/)
    .filter((part) => part !== "")
    .map((part) => part.replaceAll("\\", "").replace(/^e(mail)?=/, "emailaddress="))
    .sort()
    .join("/");
}

const canonicalNames = memoised((names: readonly string[]) => new Set(names.map(canonicalName)));

/** The answer is the same for all of a user's jobs, and sites list a hundred authorities each. */
const trustOf = memoised(({ authority = "" }: Identity) => {
  const canonical = canonicalName(authority);
  return memoised((names: readonly string[]) => canonicalNames(names).has(canonical));
});

export const authorityTrusted: Rule = (_job, { identity }) => {
  if (identity?.authority === undefined) return undefined;
  const asked = identity.authority;
  const isTrustedBy = trustOf(identity);
  return ({ trustedAuthorities }) => {
    if (!trustedAuthorities?.length || isTrustedBy(trustedAuthorities)) return undefined;
    const offered = `${trustedAuthorities.length} other authorities`;
    return { code: "authority-not-trusted", message: `site does not trust your authority, ${asked}`, asked, offered };
  };
};

export const voAdmitted: Rule = (_job, { identity }) => {
  // Someone with no VO in their credential may still be admitted by name, which sites do not publish.
  if (!identity?.vos.length) return undefined;
  const own = new Set(identity.vos.map((vo) => vo.toLowerCase()));
  const asked = listed(identity.vos);
  return ({ allowedVos }) => {
    if (!allowedVos?.length || allowedVos.some((vo) => own.has(vo.toLowerCase()))) return undefined;
    const offered = listed(allowedVos);
    return { code: "vo-not-admitted", message: `you belong to ${asked}; queue admits ${offered}`, asked, offered };
  };
};

export const queueNamed: Rule = ({ queue: asked }) => {
  if (asked === undefined) return undefined;
  return ({ queue: offered }) => {
    if (offered === asked) return undefined;
    return { code: "other-queue", message: `job asks for queue ${asked}; this is ${offered}`, asked, offered };
  };
};

export const queueNotExcluded: Rule = ({ excludedQueues }) => {
  if (!excludedQueues?.length) return undefined;
  return ({ queue: offered }) => {
    if (!excludedQueues.includes(offered)) return undefined;
    return { code: "queue-excluded", message: `job excludes queue ${offered}`, asked: `not ${offered}`, offered };
  };
};
