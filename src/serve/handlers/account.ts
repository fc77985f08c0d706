import { identityOf } from "../../credentials/identity.ts";
import type { Handlers, ServiceContext } from "../context.ts";
import { INERT } from "../http/errors.ts";
import { formatTaskCounts } from "../metrics.ts";
import { consumerOwners } from "../peering/owners.ts";

type Names = "account" | "requestDelegation" | "delegate" | "withdraw" | "metrics";

export function accountHandlers(context: ServiceContext): Handlers<Names> {
  const { broker, accounts, configuration, metrics, now } = context;
  const credentialsOf = async (owner: string) => ({
    identity: identityOf((await accounts.credentialsOf(owner)) ?? {}, now()),
  });

  return {
    account: async (_, { call }) => ({
      owner: call.owner,
      ...(await credentialsOf(call.owner)),
      hasAgent: await broker.hasAgent(call),
    }),
    requestDelegation: async (_, { call }) => ({ request: await accounts.delegations.requestFor(call.owner) }),
    async delegate(credentials, { call: { owner } }) {
      await accounts.delegations.keep(owner, credentials);
      return credentialsOf(owner);
    },
    async withdraw(_, { call: { owner } }) {
      await accounts.delegations.withdraw(owner);
      return credentialsOf(owner);
    },
    async metrics(_, { bearer }) {
      const seesAll = bearer.role !== "user";
      const owners = seesAll
        ? [...(await accounts.owners()), ...consumerOwners(configuration.settings)]
        : [bearer.owner];
      const counts = await Promise.all(owners.map((owner) => broker.count({ owner })));
      const headers = { ...INERT, "content-type": "text/plain; version=0.0.4; charset=utf-8" };
      return new Response(formatTaskCounts(counts) + (seesAll ? metrics.format() : ""), { headers });
    },
  };
}
