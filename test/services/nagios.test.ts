import assert from "node:assert/strict";
import { userInfo } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { startDaemon } from "../support/daemon.ts";
import { readMonitor } from "../support/monitoring.ts";
import { eventually, needsPrograms, run } from "../support/programs.ts";
import { serveOnLoopback } from "../support/web-server.ts";

const CGI = "/usr/lib/cgi-bin/nagios4/statusjson.cgi";
const CHECK_DUMMY = "/usr/lib/nagios/plugins/check_dummy";

const define = (kind, fields) =>
  `define ${kind} {\n${Object.entries(fields)
    .map((field) => field.join(" "))
    .join("\n")}\n}\n`;
const check = (state, output = "done") => ({
  check_command: `dummy!${state}!${output}`,
  max_check_attempts: 1,
  check_interval: 1,
});
const service = (host_name, service_description, ...result) =>
  define("service", { host_name, service_description, ...check(...result) });

const OBJECTS = [
  define("command", { command_name: "dummy", command_line: `${CHECK_DUMMY} $ARG1$ "$ARG2$"` }),
  ...["fine", "warned", "critical"].map((host_name) => define("host", { host_name, ...check(0) })),
  define("contact", {
    contact_name: "nobody",
    host_notification_commands: "dummy",
    service_notification_commands: "dummy",
  }),
  define("host", { host_name: "down", ...check(2) }),
  service("fine", "Load", 0, "calm|load1=1.5 'free space'=20MB"),
  service("fine", "Vague", 3),
  service("warned", "Disk /", 1),
  service("critical", "A-REX", 2),
  service("down", "Idle", 0),
].join("");

function nagiosFiles(folder) {
  const settings = {
    cfg_file: `${folder}/objects.cfg`,
    status_file: `${folder}/status.dat`,
    object_cache_file: `${folder}/objects.cache`,
    log_file: `${folder}/log`,
    lock_file: `${folder}/lock`,
    temp_file: `${folder}/temp`,
    query_socket: `${folder}/socket`,
    temp_path: folder,
    check_result_path: folder,
    nagios_user: userInfo().uid,
    nagios_group: userInfo().gid,
    check_for_updates: 0,
    check_external_commands: 0,
    retain_state_information: 0,
    use_syslog: 0,
    check_workers: 1,
    interval_length: 2,
    status_update_interval: 2,
  };
  return {
    "objects.cfg": OBJECTS,
    "nagios.cfg": Object.entries(settings)
      .map(([key, value]) => `${key}=${value}\n`)
      .join(""),
    "cgi.cfg": `main_config_file=${folder}/nagios.cfg\nuse_authentication=0\n`,
  };
}

/** Does for the real CGI program what Apache would. */
function serveCgi(t, folder) {
  return serveOnLoopback(t, async (request, reply) => {
    const QUERY_STRING = request.url.split("?")[1];
    const env = { NAGIOS_CGI_CONFIG: join(folder, "cgi.cfg"), REQUEST_METHOD: "GET", QUERY_STRING };
    const { stdout } = await run(CGI, [], { env });
    reply.end(stdout.slice(stdout.indexOf("\r\n\r\n") + 4));
  });
}

test("Nagios, through status.dat and statusjson.cgi", needsPrograms("nagios4", CGI, CHECK_DUMMY), async (t) => {
  const folder = startDaemon(t, ["nagios4", "nagios.cfg"], nagiosFiles);
  const cgi = `${await serveCgi(t, folder)}/nagios4/cgi-bin/statusjson.cgi`;
  const sites = { a: "fine", b: "warned/Disk /", c: "critical", d: "down" };
  const read = (from) => readMonitor({ type: "nagios", from, sites, figures: { load: "load1", freeMb: "free space" } });
  const expected = { a: { health: 1, load: 1.5, freeMb: 20 }, b: { health: 0.5 }, c: { health: 0 }, d: { health: 0 } };

  await eventually(async () => isDeepStrictEqual((await read(join(folder, "status.dat"))).values, expected));
  const { values, times, warnings } = await read(cgi);
  assert.deepEqual({ values, warnings }, { values: expected, warnings: [] });
  assert.ok(Math.abs(Date.now() / 1000 - times.c.health) < 120);

  assert.deepEqual((await read(`${cgi}?query=host&hostname=down&formatoptions=enumerate`)).values, {
    d: { health: 0 },
  });
  assert.match((await read(`${cgi}?query=host&hostname=nosuch`)).warnings.join(), /'nosuch' could not be found/);
});
