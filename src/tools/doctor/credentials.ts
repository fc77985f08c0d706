import { expiryOf, readChain } from "../../credentials/certificate.ts";
import { MAKE_A_PROXY } from "../../credentials/identity.ts";
import { type Lookup, type OwnCredentials, openCredentials, proxyPath } from "../../credentials/lookup.ts";
import { describeProxy } from "../../credentials/proxy.ts";
import { MAX_CREDENTIAL_BYTES, readSecret } from "../../credentials/secrets.ts";
import { claimsOf } from "../../credentials/token.ts";
import { findFiles, keyFileOf } from "../../credentials/user-certificate.ts";
import { readFileBytes } from "../../io/disk/files.ts";
import { failureOf, type Warning } from "../../model/errors.ts";
import { formatDuration } from "../../model/format.ts";
import { DAY, type EpochSeconds, HOUR, MINUTE } from "../../model/time.ts";
import { examine, type Finding, ok, problem, warning } from "./finding.ts";

interface Expiring {
  readonly what: string;
  readonly expiresAt: EpochSeconds;
  /** With less than this left, it is time to act. */
  readonly noticeSeconds: number;
  readonly remedy: string;
}

const MEND_SOURCE = "log in again, or correct tokenCommand in the settings";
const RENEWERS = { login: "your login", command: "tokenCommand" };

export async function examineCredentials(lookup: Lookup, now: EpochSeconds): Promise<readonly Finding[]> {
  const inUse = await examine("credentials", lookup.settings?.tokenCommand ? MEND_SOURCE : MAKE_A_PROXY, async () => {
    const heard: Warning[] = [];
    const credentials = await openCredentials({ ...lookup, warn: (each) => heard.push(each) });
    const found = [
      ...(credentials.proxy ? await examineProxy(lookup, now) : []),
      ...(await examine("credentials", MEND_SOURCE, () => examineToken(credentials, now))),
    ];
    // A source that has no token left has said so already.
    const troubles = heard.filter(({ message }) => !found.some((finding) => finding.message === message));
    if (found.length > 0)
      return [...found, ...troubles.map(({ message }) => warning("credentials", message, MEND_SOURCE))];
    return [
      warning("credentials", `ARC sites need a token or a proxy, and ${proxyPath(lookup)} is missing`, MAKE_A_PROXY),
    ];
  });
  const remedy = "mend the file, or name another in X509_USER_CERT and X509_USER_KEY";
  return [...inUse, ...(await examine("credentials", remedy, () => examineCertificate(lookup, now)))];
}

async function examineProxy(lookup: Lookup, now: EpochSeconds): Promise<Finding[]> {
  const { path, identity, expiresAt, memberships } = await describeProxy(proxyPath(lookup), now);
  const expiring: Expiring[] = [
    { what: `the proxy ${path} of ${identity}`, expiresAt, noticeSeconds: HOUR, remedy: MAKE_A_PROXY },
    ...memberships.map(({ vo, expiresAt: lapsesAt = expiresAt }) => ({
      what: `its membership of ${vo}`,
      expiresAt: lapsesAt,
      noticeSeconds: HOUR,
      remedy: `run arcbroker proxy -S ${vo}`,
    })),
  ];
  return expiring.map((each) => lifeLeft(each, now));
}

async function examineToken(
  { tokenOrigin, tokenSource, ...found }: OwnCredentials,
  now: EpochSeconds,
): Promise<Finding[]> {
  const token = (await tokenSource?.("request")) ?? found.token;
  if (!token) return [];
  const { expiresAt, issuer = "an unknown issuer" } = claimsOf(token);
  const what = `the token from ${issuer}`;
  if (tokenOrigin === "login" || tokenOrigin === "command") {
    return [ok("credentials", `${what} is renewed by ${RENEWERS[tokenOrigin]}`)];
  }
  if (expiresAt === undefined) return [ok("credentials", `${what} does not say when it expires`)];
  return [
    lifeLeft({ what, expiresAt, noticeSeconds: 5 * MINUTE, remedy: "get a new token, or use `arcbroker login`" }, now),
  ];
}

/** Many users have no certificate on this machine: they bring a proxy or a token. */
async function examineCertificate(lookup: Lookup, now: EpochSeconds): Promise<Finding[]> {
  const files = await Promise.resolve()
    .then(() => findFiles({}, lookup))
    .catch(failureOf);
  if ("code" in files) return [];
  const { certificatePath, keyPath } = files;
  const what = `the certificate ${certificatePath}`;
  const text = (await readFileBytes(certificatePath, MAX_CREDENTIAL_BYTES)).toString();
  const isPem = text.includes("-----BEGIN ");
  await readSecret(isPem ? (keyPath ?? keyFileOf(certificatePath, text)) : certificatePath);
  if (!isPem) return [ok("credentials", `${what} is locked, so its expiry is unknown`)];
  const expiresAt = expiryOf(readChain(text, certificatePath));
  return [lifeLeft({ what, expiresAt, noticeSeconds: 14 * DAY, remedy: "ask its authority for a new one" }, now)];
}

function lifeLeft({ what, expiresAt, noticeSeconds, remedy }: Expiring, now: EpochSeconds): Finding {
  if (expiresAt <= now) return problem("credentials", `${what} expired ${formatDuration(now - expiresAt)} ago`, remedy);
  const message = `${what} has ${formatDuration(expiresAt - now)} left`;
  return expiresAt - now < noticeSeconds ? warning("credentials", message, remedy) : ok("credentials", message);
}
