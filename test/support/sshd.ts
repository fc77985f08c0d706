// Real OpenSSH servers on loopback, with keys, known hosts and a client configuration of their own.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { eventually, freePort, needsPrograms } from "./programs.ts";

const SSHD = "/usr/sbin/sshd";

export const NEEDS_SSH = { skip: needsPrograms("ssh", "ssh-keygen", SSHD).skip || (await loginProblem()) };

/** sshd lets nobody into an account that is locked or has no shell, as a build's often is. */
async function loginProblem() {
  const hosts = await startSshHosts(["trial"]);
  const { status } = spawnSync("ssh", ["-F", hosts.configFile, "-o", "BatchMode=yes", "trial", "true"]);
  await hosts.stop();
  return status !== 0 && "needs an account that sshd lets in";
}

export function makeKey(path) {
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", path]);
  return readFileSync(`${path}.pub`, "utf8");
}

/**
 * Starts one server for each name, until `stop` is called. In `environment`, and on the servers, `ssh NAME` reaches
 * that server, whose home is `homeOf(NAME)`. With `address` and `enter`, they run wherever that command puts them.
 */
export async function startSshHosts(names, { address = "127.0.0.1", enter = [] } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "arcbroker-"));
  const at = (...parts) => join(folder, ...parts);
  const configFile = at("ssh_config");
  const ssh = execFileSync("sh", ["-c", "command -v ssh"], { encoding: "utf8" }).trim();
  const path = `${at("bin")}:${process.env.PATH}`;
  mkdirSync(at("bin"));
  // ssh looks for its configuration in the password file's home, so only a wrapper keeps it away from the real one.
  writeFileSync(at("bin/ssh"), `#!/bin/sh\nexec ${ssh} -F ${configFile} "$@"\n`, { mode: 0o755 });
  makeKey(at("user_key"));

  const servers = [];
  for (const name of names) {
    const port = await freePort();
    const home = at(name);
    mkdirSync(home);
    const hostKey = makeKey(at(`${name}.key`));
    writeFileSync(
      at(`${name}.conf`),
      `ListenAddress ${address}:${port}
       HostKey ${at(`${name}.key`)}
       AuthorizedKeysFile ${at("user_key.pub")}
       PidFile ${at(`${name}.pid`)}
       StrictModes no
       PasswordAuthentication no
       KbdInteractiveAuthentication no
       PermitUserRC no
       SetEnv HOME=${home} PATH=${path}
       ForceCommand cd && echo "Welcome to ${name}" && eval "$SSH_ORIGINAL_COMMAND"`,
    );
    // As root, sshd needs this folder, which its service would have made.
    const start = `[ "$(id -u)" != 0 ] || mkdir -p /run/sshd; exec ${SSHD} -D -f "$0" -E "$1"`;
    const [program, ...args] = [...enter, "sh", "-c", start, at(`${name}.conf`), at(`${name}.log`)];
    const child = spawn(program, args, { stdio: "ignore" });
    servers.push({ name, port, hostKey, exited: once(child, "exit") });
    await eventually(() => existsSync(at(`${name}.pid`)));
  }

  const aliases = servers.map(({ name, port }) => `Host ${name}\n HostName ${address}\n Port ${port}\n`);
  const common = `Host *\n IdentityFile ${at("user_key")}\n UserKnownHostsFile ${at("known_hosts")}\n GlobalKnownHostsFile none\n`;
  writeFileSync(configFile, [...aliases, common].join(""));
  writeFileSync(at("known_hosts"), servers.map(({ port, hostKey }) => `[${address}]:${port} ${hostKey}`).join(""));
  const home = at("client");
  mkdirSync(join(home, "ssh"), { recursive: true });

  return {
    folder,
    configFile,
    /** For arcbroker. */
    home,
    environment: { PATH: path, HOME: home, ARCBROKER_HOME: home },
    portOf: (name) => servers.find((server) => server.name === name).port,
    homeOf: (name) => at(name),
    loginsAt: (name) => readFileSync(at(`${name}.log`), "utf8").match(/^Accepted /gm)?.length ?? 0,
    async stop() {
      for (const socket of readdirSync(join(home, "ssh"))) {
        spawnSync(ssh, ["-F", configFile, "-S", join(home, "ssh", socket), "-O", "exit", "any"]);
      }
      for (const { name, exited } of servers) {
        const [program, ...args] = [...enter, "sh", "-c", 'kill "$(cat "$0")"', at(`${name}.pid`)];
        spawnSync(program, args);
        await exited;
      }
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
