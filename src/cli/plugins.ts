import { listPolicies } from "../policy/catalogue.ts";
import { print } from "./output.ts";

/** ARC's `-P`. */
export async function listPlugins(home: string): Promise<number> {
  print("Submission interfaces: arcrest, local, ssh, peer");
  print("Information interfaces: arcrest, ldap.glue2, ldap.nordugrid, archery, egiis, file");
  print(`Brokers: ${(await listPolicies(home)).map(({ name }) => name).join(", ")}`);
  return 0;
}
