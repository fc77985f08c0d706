import { groupBy, isDefined } from "../../model/collections.ts";
import { type Entity, type EntityKind, linkTo } from "./entity.ts";

/** Follows GLUE2's relations, which documents express by nesting, by ID, or both. */
export interface Graph {
  readonly services: readonly Entity[];
  /** The objects of a kind that belong to `owner`. */
  partsOf(owner: Entity | undefined, kind: EntityKind): readonly Entity[];
  ownerOf(entity: Entity): Entity | undefined;
}

/** What each kind can belong to, nearest first. */
const OWNER_KINDS: Readonly<Record<EntityKind, readonly EntityKind[]>> = {
  domain: [],
  location: ["service", "domain"],
  service: ["domain"],
  endpoint: ["service"],
  share: ["service"],
  manager: ["service"],
  environment: ["manager", "service"],
  application: ["manager", "service"],
  benchmark: ["environment", "manager"],
  mappingPolicy: ["share"],
  accessPolicy: ["endpoint"],
};

export function idOf(entity: Entity): string {
  return entity.attributes.get("id")?.[0] ?? "";
}

export function linksOf(entity: Entity, kind: EntityKind): readonly string[] {
  return entity.attributes.get(linkTo(kind)) ?? [];
}

export function createGraph(entities: readonly Entity[]): Graph {
  const byId = new Map(entities.map((entity) => [`${entity.kind} ${idOf(entity)}`, entity]));

  function ownerOf(entity: Entity): Entity | undefined {
    const kinds = OWNER_KINDS[entity.kind];
    // Nesting comes first: IDs repeat where a recording holds two copies of a site.
    for (let above = entity.parent; above; above = above.parent) if (kinds.includes(above.kind)) return above;
    return kinds.flatMap((kind) => linksOf(entity, kind).map((id) => byId.get(`${kind} ${id}`))).find(isDefined);
  }

  const byOwner = [...groupBy(entities, ownerOf)];
  const parts = new Map(byOwner.map(([owner, owned]) => [owner, groupBy(owned, ({ kind }) => kind)]));
  return {
    services: entities.filter(({ kind }) => kind === "service"),
    partsOf: (owner, kind) => (owner && parts.get(owner)?.get(kind)) ?? [],
    ownerOf,
  };
}
