import type { PublishedQueue } from "./cleaning/clean.ts";
import { entitiesOfJson, entitiesOfXml } from "./glue2/from-document.ts";
import { entitiesOfEntries } from "./glue2/from-ldap.ts";
import { readGlue2Queues } from "./glue2/queues.ts";
import type { LdapEntry } from "./ldap/entry.ts";
import { parseLdif } from "./ldap/ldif.ts";
import { readNordugridQueues } from "./nordugrid.ts";

/** Reads GLUE2 XML or JSON, or LDIF of either schema. `file` is for messages. */
export function readDocument(text: string, source: string, file?: string): PublishedQueue[] {
  const [first = ""] = text.trimStart();
  if (first === "<") return readGlue2Queues(entitiesOfXml(text, file), source);
  if (first === "{" || first === "[") return readGlue2Queues(entitiesOfJson(text, file), source);
  return readEntries(parseLdif(text, file), source);
}

export function readEntries(entries: readonly LdapEntry[], source: string): PublishedQueue[] {
  const glue2 = readGlue2Queues(entitiesOfEntries(entries), source);
  // A dump of a whole server has both schemas, and GLUE2 says more.
  const described = new Set(glue2.map(({ site }) => site));
  return glue2.concat(readNordugridQueues(entries).filter(({ site }) => !described.has(site)));
}
