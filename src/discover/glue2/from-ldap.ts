import { isDefined } from "../../model/collections.ts";
import { type LdapEntry, objectClassesOf, parentsOf } from "../ldap/entry.ts";
import { attributeName, ENTITY_KINDS, type Entity } from "./entity.ts";

const BASE_CLASSES = ["entity", "domain", "service", "endpoint", "share", "manager", "resource", "policy"];
/** In LDAP, an attribute's name starts with the class that defines it. */
const CLASS_PREFIX = new RegExp(`^glue2(${[...ENTITY_KINDS.keys(), ...BASE_CLASSES].join("|")})`);

export function entitiesOfEntries(entries: readonly LdapEntry[]): Entity[] {
  const known = entries.flatMap((entry) => {
    const entity = entityOf(entry);
    return entity ? [{ entity, ...entry }] : [];
  });
  for (const [child, parent] of parentsOf(known)) child.entity.parent = parent.entity;
  return known.map(({ entity }) => entity);
}

function entityOf(entry: LdapEntry): Entity | undefined {
  const kind = objectClassesOf(entry)
    .map((name) => ENTITY_KINDS.get(name.replace(/^glue2/, "")))
    .find(isDefined);
  if (!kind) return undefined;
  const attributes = new Map<string, readonly string[]>();
  entry.attributes.forEach((values, ldapName) => {
    const name = attributeName(ldapName.replace(CLASS_PREFIX, "")).toLowerCase();
    attributes.set(name, attributes.get(name)?.concat(values) ?? values);
  });
  return { kind, attributes };
}
