import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pg from "pg";
import { eventually, freePort } from "./programs.ts";

const VERSIONS = "/usr/lib/postgresql";
const binaries = (existsSync(VERSIONS) ? readdirSync(VERSIONS) : [])
  .map((version) => join(VERSIONS, version, "bin"))
  .find((folder) => existsSync(join(folder, "initdb")));

export const needsPostgres = { skip: !binaries && "needs Debian's postgresql" };

export async function queryOnce(url, sql) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(sql).finally(() => client.end())).rows;
}

/** Debian's server on loopback. It refuses to run as root, so root runs it as the user that the package makes. */
export async function startPostgres({ tls, rules } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "arcbroker-"));
  const idOf = (flag) => Number(execFileSync("id", [flag, "postgres"]));
  const user = process.getuid() === 0 ? { uid: idOf("-u"), gid: idOf("-g") } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  const options = { ...user, cwd: folder, stdio: "ignore" };
  execFileSync(
    join(binaries, "initdb"),
    ["-D", "data", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-sync"],
    options,
  );
  const port = await freePort();
  const flags = ["-D", "data", "-h", "127.0.0.1", "-p", String(port), "-k", folder, "-F"];
  const write = (name, content) => {
    writeFileSync(join(folder, "data", name), content, { mode: 0o600 });
    if (user) chownSync(join(folder, "data", name), user.uid, user.gid);
  };
  if (rules) write("pg_hba.conf", `host postgres all 127.0.0.1/32 trust\n${rules}\n`);
  if (tls) {
    write("server.crt", tls.pem);
    write("server.key", tls.keyPem);
    flags.push("-l");
  }
  const server = spawn(join(binaries, "postgres"), flags, options);
  const exited = once(server, "exit");
  const urlOf = (database) => `postgres://tester@127.0.0.1:${port}/${database}`;
  await eventually(() => queryOnce(urlOf("postgres"), "SELECT 1").catch(() => false));
  let databases = 0;
  return {
    /** Gives the URL of a new, empty database. */
    async createDatabase(options = "") {
      const name = `store${databases++}`;
      await queryOnce(urlOf("postgres"), `CREATE DATABASE ${name} ${options}`);
      return urlOf(name);
    },
    async stop() {
      server.kill("SIGQUIT");
      await exited;
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
