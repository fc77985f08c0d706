import assert from "node:assert/strict";
import { act, buttonOf, confirmSubmission, downloadBy, drawerOf, fileOf, submitFromPage } from "./dashboard.ts";
import { eventually, run } from "./programs.ts";

const SCRIPT = `#!/bin/sh
case $1 in
  1) echo result ;;
  2) seq 40000 >&2; echo "the last word" >&2; exit 3 ;;
  3) for n in $(seq 600); do echo "tick $n"; sleep 1; done ;;
esac
`;
const SLOW = { timeout: 400_000 };

/** Live output, cancelling, an archive and mending, at whichever site the page's service has. */
export async function runCampaignFrom(page) {
  const drawer = drawerOf(page);
  const whole = (name) => buttonOf(page, "The whole campaign", name);
  await submitFromPage(page, {
    name: "real",
    description:
      '&(executable=run.sh)(arguments=$(INDEX))(jobname="job-" # $(INDEX))(stdout=out)(stderr=err)(walltime=15)',
    array: "1-3",
    files: { "run.sh": SCRIPT },
  });

  await page.getByRole("link", { name: "job-3" }).click();
  const output = drawer.locator(".outputs pre");
  await output.getByText("tick 1").waitFor(SLOW);
  const { length } = await output.textContent();
  await eventually(async () => (await output.textContent()).length > length);
  await act(page, buttonOf(page, "This task", "Cancel"), "Cancel job-3?");
  await page.getByText("Cancelled job-3.").waitFor();
  await page.keyboard.press("Escape");

  await page.getByText("ended with failures").waitFor(SLOW);
  const failures = page.getByRole("region", { name: "Failures" });
  await failures.getByRole("heading", { name: "Exit code 3" }).waitFor();
  await failures.getByText("40000 the last word").waitFor();

  const { path } = await downloadBy(page, whole("Download"));
  const extract = async (pattern) => (await run("tar", ["xOf", path, "--wildcards", pattern])).stdout;
  assert.equal(await extract("real/job-1.*/out"), "result\n");
  assert.equal((await extract("real/job-2.*/err")).split("\n").length, 40_002);

  await page.getByRole("button", { name: "Mend…" }).click();
  await page.getByLabel("Input files").setInputFiles(fileOf("run.sh", "#!/bin/sh\necho mended\n"));
  await confirmSubmission(page);
  await page.getByText("To run again: 1 task. job-2").waitFor();
  await confirmSubmission(page);
  await page.getByText("2 of 3 finished").waitFor(SLOW);
  await page.getByRole("link", { name: "job-2" }).click();
  await output.getByText("mended").waitFor();
  await page.keyboard.press("Escape");

  await act(page, whole("Clean"), "Clean 3 tasks of real?");
  await page.getByText("Cleaned 3 tasks of real.").waitFor();
}
