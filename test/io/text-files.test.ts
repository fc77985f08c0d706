import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { loadClientConf } from "../../src/config/client-conf.ts";
import { readJobFile } from "../../src/describe/parse.ts";
import { readTextFile } from "../../src/io/disk/files.ts";
import { readTomlFile } from "../../src/io/disk/toml.ts";
import { COMMENTS } from "../../src/io/text/comments.ts";
import { parseJson } from "../../src/io/text/json.ts";
import { temporaryFolder } from "../support/files.ts";

const saved = (t, text, encoding = "latin1") => join(temporaryFolder(t, { file: Buffer.from(text, encoding) }), "file");
const readToml = (file) => readTomlFile(file, 1000);
const readScript = (file) => readTextFile(file, 1000, COMMENTS.script);
const readConf = (path) => loadClientConf({ path, systemPath: "/nowhere", environment: {}, warn: assert.fail });
const adl = (name) =>
  `<!-- Jörg's -->\n<ActivityDescription xmlns="http://www.eu-emi.eu/es/2010/12/adl">\n<ActivityIdentification><Name>${name}</Name></ActivityIdentification></ActivityDescription>`;

test("a Latin-1 letter in a comment does no harm", async (t) => {
  assert.equal((await readJobFile(saved(t, "(* Jörg's\r\n för *)&(jobname=a)"))).jobs[0].name, "a");
  assert.equal((await readJobFile(saved(t, adl("a")))).jobs[0].name, "a");
  assert.equal((await readConf(saved(t, "# Jörg's\n; för\n[common]\ntimeout = 7 # år"))).timeoutSeconds, 7);
  assert.deepEqual({ ...(await readToml(saved(t, "# Jörg's\na = 1 # år"))) }, { a: 1 });
  assert.match(await readScript(saved(t, "// Jörg's\n/* år */ export default {}")), /export default/);
});

test("a Latin-1 letter in a value is refused by its line", async (t) => {
  for (const [read, text, line] of [
    [readJobFile, '(* år\r\n*)&\r\n(arguments="(* ö *)")', 3],
    [readJobFile, adl("(* ö"), 3],
    [readConf, "# år\n[common]\njoblist = /home/jörg/jobs.dat", 3],
    [readToml, '# år\na = "b # ö"', 2],
    [readToml, 'a = """\n# ö\n"""', 2],
    [readScript, '// år\nconst url = "http://jörg";', 2],
  ]) {
    const file = saved(t, text);
    await assert.rejects(read(file), { message: /not UTF-8/, location: { file, line } }, text);
  }
});

test("TOML reads alike with any line ends", async (t) => {
  for (const end of ["\n", "\r\n", "\r"]) {
    assert.deepEqual({ ...(await readToml(saved(t, ["# note", "a = 1", "b = 2"].join(end)))) }, { a: 1, b: 2 });
  }
});

test("a character that only looks like the right one is named", async (t) => {
  for (const [line, cause] of [
    ["b =\u00A01", /U\+00A0, a no-break/],
    ["b = “x”", /U\+201C, a typographic quote/],
    ["b = −1", /U\+2212, a typographic dash/],
    ["b\u200B = 1", /U\+200B, an invisible/],
  ]) {
    const refusal = await readToml(saved(t, `a = "é\u00A0"\n${line}`, "utf8")).catch((error) => error);
    assert.deepEqual([refusal.location.line, cause.test(refusal.suggestion)], [2, true], line);
  }
  assert.throws(() => parseJson('{\n"a":\u00A01}', "f.json"), { suggestion: /no-break/ });
});
