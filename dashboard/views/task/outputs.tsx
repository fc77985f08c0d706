import { useLayoutEffect, useRef } from "preact/hooks";
import { formatBytes } from "../../../src/model/format.ts";
import { isFinal, type Task, type TaskFile } from "../../../src/model/task.ts";
import { address, go } from "../../lib/address.ts";
import { useAttempt } from "../../lib/attempt.ts";
import { formatAmount } from "../../lib/format.ts";
import { LONG_REST_MS, PATIENCE_MS, REST_MS, usePolled } from "../../lib/polling.ts";
import { ask, download, ServiceError } from "../../lib/service.ts";
import { Badge, Problem, Staleness } from "../../parts/basics.tsx";
import { isBinary, readable } from "./text.ts";

/** In place of a path, which never begins with a slash. */
const SITE_LOG = "/log";
const PACK_LOG = "The log of its whole pack";
const SHOWN_BYTES = 64 * 1024;
const FILES_IN_VIEW = 6;
const ENDED_REST_MS = 20 * LONG_REST_MS;

const byName = new Intl.Collator("en", { numeric: true });

export function Outputs({ task }: { task: Task }) {
  const { id: ref, state } = task;
  const polled = usePolled(
    async (signal) =>
      (await ask("GET /tasks/{ref}/files", { ref }, { signal })).files.toSorted((a, b) =>
        byName.compare(a.path, b.path),
      ),
    state,
    isFinal(state) ? ENDED_REST_MS : LONG_REST_MS,
  );
  const files = polled.data;
  const path = address.value.file ?? (files && mostTelling(task, files));

  return (
    <section class="outputs">
      <h3>
        Outputs <span class="muted">{files && formatAmount(files.length, "file")}</span>
      </h3>
      <Staleness of={polled} />
      <select
        aria-label="File to show"
        size={Math.max(2, Math.min(FILES_IN_VIEW, (files?.length ?? 0) + 1))}
        value={path ?? ""}
        onChange={({ currentTarget }) => go({ ...address.value, file: currentTarget.value }, true)}
      >
        {files?.map((file) => (
          <option key={file.path} value={file.path}>
            {file.path}
            {file.sizeBytes !== undefined && ` (${formatBytes(file.sizeBytes)})`}
          </option>
        ))}
        <option value={SITE_LOG}>{isPacked(task) ? PACK_LOG : "The site's log of the job"}</option>
      </select>
      {path && <Preview key={path} task={task} path={path} />}
    </section>
  );
}

const isPacked = ({ uri = "" }: Task): boolean => uri.includes("#");

/** A pack's log tells how the pack ended, which is not how its task did. */
function mostTelling(task: Task, files: readonly TaskFile[]): string | undefined {
  const {
    state,
    job: { stdout, stderr },
  } = task;
  const listed = (path?: string) => files.find((file) => file.path === path);
  const streams = (state === "failed" ? [stderr, stdout] : [stdout, stderr]).map(listed);
  if (!isFinal(state) && stdout) return stdout;
  return (
    (streams.find((file) => file?.sizeBytes !== 0 && file) ?? files[0])?.path ?? (isPacked(task) ? undefined : SITE_LOG)
  );
}

function Preview({ task, path }: { task: Task; path: string }) {
  const { id: ref, state } = task;
  const logName = isPacked(task) ? PACK_LOG : "The site's log";
  const isLive = !isFinal(state);
  const polled = usePolled((signal) => endOf(ref, path, signal), state, isLive ? REST_MS : ENDED_REST_MS);
  const saving = useAttempt();
  const { text, isCut, isAbsent, why } = polled.data ?? {};
  const notice = why ?? noticeFor(text, isAbsent, isLive);
  const save = (signal = AbortSignal.timeout(PATIENCE_MS)) =>
    path === SITE_LOG ? download("log", { ref }, signal) : download("file", { ref, path }, signal);

  return (
    <figure>
      <figcaption class="spread">
        <span>
          <code>{path === SITE_LOG ? logName : path}</code>{" "}
          {isCut && !notice && <span class="muted">the last {formatBytes(SHOWN_BYTES)} </span>}
          {state === "running" && <Badge tone="busy">following</Badge>}
        </span>
        {!isAbsent && (
          <button type="button" class="link" onClick={() => saving.run(save)}>
            Download this file
          </button>
        )}
      </figcaption>
      <Staleness of={polled} />
      <Problem>{saving.problem}</Problem>
      {notice ? <p class="empty">{notice}</p> : <Terminal text={text ?? ""} />}
    </figure>
  );
}

function noticeFor(text: string | undefined, isAbsent: boolean | undefined, isLive: boolean): string | undefined {
  if (isAbsent) return isLive ? "The site does not show this file yet." : "The site has no such file.";
  if (text === undefined) return "Asking the site…";
  if (text === "") return isLive ? "Nothing has been written to it yet." : "This file is empty.";
  return isBinary(text) ? "This file is not text. Download it to open it." : undefined;
}

async function endOf(ref: string, path: string, signal: AbortSignal) {
  // The byte beyond what is shown tells whether there is more.
  const input = { ref, lastBytes: SHOWN_BYTES + 1 };
  try {
    const response = await (path === SITE_LOG
      ? ask("GET /tasks/{ref}/log", input, { signal })
      : ask("GET /tasks/{ref}/file", { ...input, path }, { signal }));
    const bytes = await response.arrayBuffer();
    const [text, isCut] = [new TextDecoder().decode(bytes), bytes.byteLength > SHOWN_BYTES];
    return { text: isCut ? text.replace(/^.{0,1000}\n|^\uFFFD*/, "") : text, isCut };
  } catch (error) {
    if (error instanceof ServiceError && error.status === 404) return { isAbsent: true };
    if (error instanceof ServiceError && error.status === 409) return { isAbsent: true, why: error.message };
    throw error;
  }
}

/** It keeps to the end as the text grows, unless the user has scrolled away from there. */
function Terminal({ text }: { text: string }) {
  const ref = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => void (isAtEnd.current && ref.current?.scrollTo({ top: ref.current.scrollHeight })), [text]);
  function noteScroll({ currentTarget: box }: { currentTarget: HTMLElement }): void {
    isAtEnd.current = box.scrollHeight - box.scrollTop - box.clientHeight < 8;
  }
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <pre ref={ref} class="terminal" tabIndex={0} onScroll={noteScroll}>
      {readable(text)}
    </pre>
  );
}
