import { hash } from "node:crypto";
import { BrokerError } from "../../model/errors.ts";
import type { Peer } from "../network.ts";
import type { MessageOf, Reply } from "../protocol/messages.ts";
import { type Authentication, answerProposal, mirrored } from "../protocol/negotiation.ts";

/** `proven` is the kinds of authentication that the opener has shown to work. */
export function answerOpening(
  { name, connection }: Peer,
  { terms: proposal, round, rounds }: MessageOf<"openConn">,
  proven: readonly [Authentication, ...Authentication[]],
): Reply<"openConn"> {
  if (round > rounds) throw new BrokerError("invalid-input", `round ${round} is past the last, ${rounds}`);
  const answer = answerProposal({ ...connection.stance, authentications: proven }, proposal);
  if (answer.verdict !== "accept") return answer;

  const terms = mirrored(proposal);
  const openRole = connection.current()?.terms.role;
  if (openRole && openRole !== terms.role) {
    return { verdict: "refuse", reason: `${name} must close the open connection before the roles can change` };
  }
  // Commands that open at the same moment agree on the same terms, and so do not displace each other.
  const id = hash("sha256", JSON.stringify(terms)).slice(0, 16);
  connection.opened({ id, terms });
  return { verdict: "accept", connection: id };
}

export function takeNotice({ name, connection }: Peer, { event, reason }: MessageOf<"notifyConn">): void {
  if (event === "close") connection.ended("closed", `closed by ${name}: ${reason}`);
  else if (event === "refusal" && !connection.current()) connection.ended("refused", reason);
  else connection.troubled(`${name} reports: ${reason}`);
}
