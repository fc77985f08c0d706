import type { PeeringSettings } from "../../peer/settings.ts";

/** No user's name has a colon. The provider's name keeps apart brokers that share a database. */
export function ownerFor(consumer: string, provider: string): string {
  return `peer:${consumer}@${provider}`;
}

/** The owners of the tasks that this broker runs for its peers. */
export function consumerOwners({ peering, peers }: PeeringSettings): string[] {
  if (!peering) return [];
  return Object.entries(peers).flatMap(([name, { role }]) => (role === "provider" ? [] : ownerFor(name, peering.name)));
}
