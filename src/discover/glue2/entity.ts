import type { Attributes } from "../cleaning/fields.ts";

export type EntityKind =
  | "domain"
  | "location"
  | "service"
  | "endpoint"
  | "share"
  | "manager"
  | "environment"
  | "application"
  | "benchmark"
  | "mappingPolicy"
  | "accessPolicy";

/** A GLUE2 object, the same whether it came as LDAP, XML or JSON. */
export interface Entity {
  readonly kind: EntityKind;
  /** By their names in XML. The IDs of the associated objects of a kind are under `linkTo(kind)`. */
  readonly attributes: Attributes;
  /** What it is nested in. */
  parent?: Entity;
}

/** By lower-case class name. */
export const ENTITY_KINDS: ReadonlyMap<string, EntityKind> = new Map([
  ["admindomain", "domain"],
  ["location", "location"],
  ["computingservice", "service"],
  ["computingendpoint", "endpoint"],
  ["computingshare", "share"],
  ["computingmanager", "manager"],
  ["executionenvironment", "environment"],
  ["applicationenvironment", "application"],
  ["benchmark", "benchmark"],
  ["mappingpolicy", "mappingPolicy"],
  ["accesspolicy", "accessPolicy"],
]);

/** An association may be named after a base class. */
const ASSOCIATED_KINDS: ReadonlyMap<string, EntityKind> = new Map([
  ...ENTITY_KINDS,
  ["domain", "domain"],
  ["service", "service"],
  ["endpoint", "endpoint"],
  ["share", "share"],
  ["manager", "manager"],
  ["resource", "environment"],
]);

export function linkTo(kind: EntityKind): string {
  return `link:${kind}`;
}

/** Gives `ComputingShareID` (XML) and `ShareForeignKey` (LDAP) one name, and leaves other names as they are. */
export function attributeName(name: string): string {
  const kind = ASSOCIATED_KINDS.get(/^(.+)(?:id|foreignkey)$/.exec(name.toLowerCase())?.[1] ?? "");
  return kind ? linkTo(kind) : name;
}
