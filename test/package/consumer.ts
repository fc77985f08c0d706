// A portal's use of the installed package, which must compile strictly, declarations included, and run.
import { type Broker, createBroker, type Decision, parseJobs } from "arcbroker";

const broker: Broker = await createBroker({ home: "state" });
const { jobs } = await parseJobs('&(executable="/bin/true")(walltime="10")');
const sites = ["local:slow?speed=1", "local:fast?speed=4"];
const decisions: readonly Decision[] = await broker.rank(jobs, { sites });
await broker.close();

// @ts-expect-error: were the declarations missing or loose, this would compile.
decisions[0]?.ranked satisfies string;
process.stdout.write(`${decisions[0]?.ranked.map(({ site }) => site).join(" ")}\n`);
