import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";

/**
 * Stands in for a simulation: `count.sh STEPS` adds up to five steps to state/trail, and waits for its signal. As with GROMACS under a
 * script, the signal ends the script at once, and its child saves a moment later. In between, the state is not whole.
 */
export const COUNTER = `#!/bin/sh
sh -c '
trap "stop=1" TERM
mkdir -p state
step=0
[ ! -e state/step ] || read step <state/step
last=$((step + 5))
echo "from $step"
while [ $step -lt $1 ] && [ -z "$stop" ]; do
  [ $step = $last ] || { step=$((step + 1)); echo $step >>state/trail; }
  sleep 0.05
done
sleep 0.3
echo $step >state/step
' count "$1"
exit`;

export const trailOf = (steps) => Array.from({ length: steps }, (_, index) => `${index + 1}\n`).join("");

/** The folder has one unbroken trail, made in at least so many segments, each of which began where the last had ended. */
export function assertCounted(folder, steps, segments) {
  assert.equal(readFileSync(`${folder}/state/trail`, "utf8"), trailOf(steps));
  const paths = [];
  while (existsSync(`${folder}/.segments/${paths.length + 1}`)) paths.push(`${folder}/.segments/${paths.length + 1}`);
  const starts = [...paths, folder].map((path) =>
    Number(/from (\d+)/.exec(readFileSync(`${path}/stdout.txt`, "utf8"))[1]),
  );
  assert.ok(starts.length >= segments, `only ${starts.length} segments`);
  assert.deepEqual([starts[0], starts], [0, starts.toSorted((a, b) => a - b)]);
}
