import { readFileSync } from "node:fs";

/** Without this, V8 reserves 10 GB of addresses for each WebAssembly memory. It can be given only at Node's start. */
const FRUGAL = "--disable-wasm-trap-handler";
/** How V8 and the C library end a process that is refused addresses. */
const ABORTS = ["SIGABRT", "SIGTRAP", "SIGILL", "SIGSEGV"];

/** What `ulimit -v` allows, in bytes. Only Linux has this file, or enforces the limit. */
function limitOnAddresses(): number | undefined {
  try {
    return Number(/^Max address space +(\d+)/m.exec(readFileSync("/proc/self/limits", "latin1"))?.[1]) || undefined;
  } catch {
    return undefined;
  }
}

/** Login nodes often limit a process's addresses. The command then runs in a Node that needs few, and this gives true. */
export async function ranWithinLimit(): Promise<boolean> {
  if (process.execArgv.includes(FRUGAL)) {
    // The process that the user knows of has been killed.
    process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
    return false;
  }
  const limit = limitOnAddresses();
  if (limit === undefined) return false;
  const { fork } = await import("node:child_process");
  const [, program = "", ...words] = process.argv;
  // glibc reserves 64 MB for each arena, and makes up to eight for each core.
  const env = { MALLOC_ARENA_MAX: "2", ...process.env };
  const child = fork(program, words, { env, execArgv: [...process.execArgv, FRUGAL] });
  for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => child.send("interrupt", () => {}));
  // Whether a hang-up ends the command is for the command to say.
  process.on("SIGHUP", () => child.kill("SIGHUP"));
  child.on("exit", (status, signal) => {
    process.exitCode = status ?? 1;
    if (!signal || !ABORTS.includes(signal)) return;
    const gigabytes = Number((limit / 1024 ** 3).toFixed(1));
    process.stderr.write(
      `ERROR: ulimit -v allows ${gigabytes} GB of address space, which was too little; raise it to 4 GB or more\n`,
    );
  });
  return true;
}
