import { sealBundle } from "../../src/policy/channels/envelope.ts";
import { generateSigningKey } from "../../src/policy/channels/keys.ts";
import { subscribedPolicy } from "../../src/policy/channels/subscribed.ts";
import { subscribe, updateChannel } from "../../src/policy/channels/subscriptions.ts";
import { temporaryFolder } from "../support/files.ts";
import { serveOnLoopback } from "../support/web-server.ts";

export const NOW = 1_800_000_000;

export function bundleOf(version, fields = {}) {
  const policies = [{ name: "fast", script: `// version ${version}`, parameters: { weight: version } }];
  return {
    vo: "atlas",
    version,
    publishedAt: NOW,
    expiresAt: NOW + 1000,
    default: "fast",
    policies,
    taskTypes: [],
    ...fields,
  };
}

/** A web server that serves whatever `served` holds, and a member who has subscribed to version 1 there. */
export async function subscribedMember(t, { deadlineSeconds = 60 } = {}) {
  const key = generateSigningKey();
  const world = {
    key,
    time: NOW,
    requests: 0,
    warnings: [],
    serve(version, fields, signingKey = key) {
      world.served = sealBundle(bundleOf(version, fields), signingKey);
    },
    update: () => updateChannel("atlas", world.context),
    policy: (name, options) => subscribedPolicy("atlas", name, { ...world.context, ...options }),
  };
  world.context = {
    home: temporaryFolder(t),
    now: () => world.time,
    warn: ({ message }) => world.warnings.push(message),
  };
  world.address = await serveOnLoopback(t, (_, reply) => {
    world.requests++;
    if (typeof world.served === "function") world.served(reply);
    else reply.end(world.served);
  });
  world.serve(1);
  await subscribe({ address: world.address, key: key.publicKey, deadlineSeconds }, world.context);
  return world;
}
