import { createPrivateKey, type KeyObject, type X509Certificate } from "node:crypto";
import { basename, dirname, join } from "node:path";
import { readFileBytes } from "../io/disk/files.ts";
import { BrokerError } from "../model/errors.ts";
import { readChain } from "./certificate.ts";
import type { Lookup } from "./lookup.ts";
import { firstExisting } from "./places.ts";
import { MAX_CREDENTIAL_BYTES, readSecret } from "./secrets.ts";
import type { Signer } from "./sign.ts";

export interface CertificateFiles {
  /** PEM or PKCS #12. */
  readonly certificatePath?: string;
  readonly keyPath?: string;
}

/** Called only for a file that turns out to be encrypted. */
export type AskPassPhrase = (path: string) => Promise<string>;

/** The user's own certificate and its key, from the files given or else from where ARC looks. */
export async function loadUserCertificate(
  given: CertificateFiles,
  lookup: Lookup,
  ask: AskPassPhrase,
): Promise<Signer> {
  const { certificatePath, keyPath } = findFiles(given, lookup);
  const text = (await readFileBytes(certificatePath, MAX_CREDENTIAL_BYTES)).toString();
  if (!text.includes("-----BEGIN ")) return fromPkcs12(certificatePath, ask);
  const path = keyPath ?? keyFileOf(certificatePath, text);
  const signer = pair(readChain(text, certificatePath), await readKey(path, ask));
  if (!signer) throw new BrokerError("credentials", `${path} is not the key of the certificate ${certificatePath}`);
  return signer;
}

export function findFiles(
  given: CertificateFiles,
  { environment, clientConf = {} }: Lookup,
): { certificatePath: string; keyPath?: string } {
  const inEnvironment = { certificatePath: environment.X509_USER_CERT, keyPath: environment.X509_USER_KEY };
  const named = [given, inEnvironment, clientConf].find((files) => files.certificatePath);
  const find = (name: string) =>
    firstExisting(environment, { inHome: name, inInstallation: [`etc/arc/${name}`], last: name });
  const certificatePath = named?.certificatePath ?? find("usercert.pem") ?? find("usercred.p12");
  if (certificatePath)
    return { certificatePath, keyPath: given.keyPath || (named ?? inEnvironment).keyPath || undefined };
  throw new BrokerError("credentials", "found no certificate to make a proxy from", {
    suggestion: "name a PEM or .p12 file with -C, or put usercert.pem and userkey.pem into ~/.globus",
  });
}

/** Where the key of a PEM certificate with this text is, unless the user says. */
export function keyFileOf(certificatePath: string, text: string): string {
  if (text.includes("PRIVATE KEY-----")) return certificatePath;
  const name = basename(certificatePath);
  if (name.includes("cert")) return join(dirname(certificatePath), name.replace("cert", "key"));
  throw new BrokerError("credentials", `${certificatePath} holds no key`, { suggestion: "name the key with -K" });
}

async function readKey(path: string, ask: AskPassPhrase): Promise<KeyObject> {
  const key = (await readSecret(path)).toString();
  const passphrase = key.includes("ENCRYPTED") ? await ask(path) : undefined;
  try {
    return createPrivateKey({ key, passphrase });
  } catch (cause) {
    const problem = passphrase === undefined ? `${path} holds no PEM private key` : `wrong pass phrase for ${path}`;
    throw new BrokerError("credentials", problem, { cause });
  }
}

async function fromPkcs12(path: string, ask: AskPassPhrase): Promise<Signer> {
  const bytes = await readSecret(path);
  const { readPkcs12 } = await import("./pkcs12.ts");
  const passPhrase = await ask(path);
  let contents: ReturnType<typeof readPkcs12>;
  try {
    contents = readPkcs12(bytes, passPhrase);
  } catch (cause) {
    const message = `cannot open ${path}: the pass phrase is wrong, or the file is neither PEM nor PKCS #12`;
    throw new BrokerError("credentials", message, { cause });
  }
  const [signer] = contents.keys.flatMap((key) => pair(contents.certificates, key) ?? []);
  if (!signer) throw new BrokerError("credentials", `${path} holds no certificate together with its key`);
  return signer;
}

/** Orders the chain from the key's own certificate up. The root is left out, as sites have it. */
function pair(certificates: readonly X509Certificate[], key: KeyObject): Signer | undefined {
  const leaf = certificates.find((certificate) => certificate.checkPrivateKey(key));
  if (!leaf) return undefined;
  const unused = new Set(certificates.filter((other) => other !== leaf && other.subject !== other.issuer));
  const issuersOf = (certificate: X509Certificate): X509Certificate[] => {
    const issuer = [...unused].find(({ subject }) => subject === certificate.issuer);
    return issuer && unused.delete(issuer) ? [issuer, ...issuersOf(issuer)] : [];
  };
  return { chain: [leaf, ...issuersOf(leaf)], key };
}
