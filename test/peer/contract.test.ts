import { after } from "node:test";
import { createPeerSite } from "../../src/peer/consumer/peer-site.ts";
import { createBrokers, link, offerLocal } from "../support/peers.ts";
import { siteContract } from "../support/site-contract.ts";

const { alpha, beta, gamma } = await createBrokers({ after }, ["alpha", "beta", "gamma"]);
link(alpha, beta, {}, { url: undefined });
link(beta, gamma);
offerLocal(gamma, { box: 8 });
await gamma.serve();
await beta.serve();
await beta.sees("gamma", ({ provider }) => provider?.targets === 1);
const network = await alpha.network();

siteContract("a chain of two providers", () => createPeerSite(network, network.peers.get("beta"), "ann"), {
  relays: true,
});
