import type { Configuration } from "../../broker/configuration.ts";
import { openCredentials } from "../../credentials/lookup.ts";
import { BrokerError } from "../../model/errors.ts";
import type { Credentials } from "../../model/identity.ts";
import type { Clock } from "../../model/time.ts";
import { type Delegations, openDelegations } from "./delegations.ts";
import { type Bearer, type Grant, openTokens, type Tokens } from "./tokens.ts";

/** Who may call the service, and with which grid credentials their work is done. */
export interface Accounts extends Tokens {
  readonly delegations: Delegations;
  /** The users who hold a token. */
  owners(): Promise<string[]>;
  /** Absent for somebody whom the service does not know, whose tasks it must leave alone. */
  credentialsOf(owner: string): Promise<Credentials | undefined>;
}

export function openAccounts(configuration: Configuration, now: Clock): Accounts {
  const { home, user: operator } = configuration;
  const tokens = openTokens(home, now);
  const delegations = openDelegations(home, now);
  const known = new Set<string>();

  /** Whoever has the operator's name has the operator's tasks and proxy, so only an operator's token may bear it. */
  const isSound = ({ owner, role }: Pick<Grant, "owner" | "role">): boolean =>
    (owner === operator) === (role === "operator");

  function admit<Holder extends Grant>(grant: Holder | undefined): grant is Holder {
    if (!grant || !isSound(grant)) return false;
    if (grant.role !== "monitor") known.add(grant.owner);
    return true;
  }

  return {
    ...tokens,
    delegations,
    async issue(terms) {
      if (isSound(terms)) return tokens.issue(terms);
      throw new BrokerError("invalid-input", `only an operator's token bears the operator's own name, ${operator}`, {
        suggestion: "name a user, or give --operator alone for a token that has your own tasks and proxy",
      });
    },
    async verify(token): Promise<Bearer | undefined> {
      const bearer = await tokens.verify(token);
      return admit(bearer) ? bearer : undefined;
    },
    async owners() {
      const grants = (await tokens.list()).filter((grant) => admit(grant) && grant.role !== "monitor");
      return [...new Set(grants.map(({ owner }) => owner))];
    },
    async credentialsOf(owner) {
      const delegated = await delegations.of(owner);
      if (delegated || !known.has(owner)) return delegated;
      // Local and SSH sites need none, and an ARC site says what is missing.
      return owner === operator ? openCredentials({ ...configuration, mayLack: true }) : {};
    },
  };
}
