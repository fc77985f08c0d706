import { HOUR } from "../../src/model/time.ts";
import { address } from "../lib/address.ts";
import { formatRoughly } from "../lib/format.ts";
import { usePolled } from "../lib/polling.ts";
import { ask, now, outage, signOut } from "../lib/service.ts";
import { Badge, Link } from "../parts/basics.tsx";

const SECTIONS = [
  ["Campaigns", undefined],
  ["Tasks", "tasks"],
  ["Sites", "sites"],
  ["Compare policies", "compare"],
] as const;

const ACCOUNT_REST_MS = 30_000;

export function Brand() {
  return (
    <span class="brand">
      <img src="icon.svg" alt="" width="24" height="24" />
      arcbroker
    </span>
  );
}

export function useAccount() {
  return usePolled((signal) => ask("GET /account", {}, { signal }), "", ACCOUNT_REST_MS).data;
}

export function Masthead() {
  const account = useAccount();
  return (
    <header class="masthead">
      <Brand />
      <nav aria-label="Sections">
        {SECTIONS.map(([label, view]) => (
          <Link key={label} to={{ view }} aria-current={view === address.value.view && "page"}>
            {label}
          </Link>
        ))}
      </nav>
      <span class="pulse">{outage.value ? <Badge tone="bad">Stale</Badge> : <Badge tone="good">Live</Badge>}</span>
      <div class="session">
        <Link to={{ view: "account" }} aria-label={account ? undefined : "Grid credential"}>
          {account && <Credential identity={account.identity} />}
        </Link>
        <b>{account?.owner}</b>
        <button type="button" onClick={() => signOut()}>
          Sign out
        </button>
      </div>
    </header>
  );
}

function Credential({ identity }: { identity?: { readonly expiresAt?: number } }) {
  if (!identity) return "no grid credential";
  if (identity.expiresAt === undefined) return "grid credential";
  const secondsLeft = identity.expiresAt - now();
  if (secondsLeft <= 0) return <Badge tone="bad">grid credential expired</Badge>;
  const text = `grid credential: ${formatRoughly(secondsLeft)} left`;
  return secondsLeft < HOUR ? <Badge tone="warning">{text}</Badge> : text;
}
