// Taking a file that is dropped or chosen: first a dry run to look at, and then the real thing.

import { call } from "./api.js";
import { count, find } from "./dom.js";

const KINDS = ["percepts", "vectors", "frames"];

const dialog = find("#upload", HTMLDialogElement);
const form = find("#upload form", HTMLFormElement);
const name = find("#upload [name=stream]", HTMLInputElement);
const kind = find("#upload [name=kind]", HTMLSelectElement);
const sort = find("#upload [name=sort]", HTMLInputElement);
const send = find("#upload [name=send]", HTMLButtonElement);
const preview = find("#upload pre", HTMLElement);
const chooser = find("#file", HTMLInputElement);

export function acceptFiles() {
  find("#add", HTMLButtonElement).onclick = () => chooser.click();
  find("#upload [name=cancel]", HTMLButtonElement).onclick = () => dialog.close();
  chooser.onchange = () => offer(chooser.files?.[0]).finally(() => (chooser.value = ""));
  document.ondragover =
    document.ondragleave =
    document.ondrop =
      (event) => {
        event.preventDefault();
        document.body.classList.toggle("dragging", event.type === "dragover");
        if (event.type === "drop") offer(event.dataTransfer?.files[0]);
      };
}

/** @param {File | undefined} file */
async function offer(file) {
  if (!file) return;
  find("#upload h2", HTMLElement).textContent = `Learn from ${file.name}`;
  name.value =
    file.name
      .split(".")[0]
      .replace(/[^\w-]+/g, "_")
      .replace(/^-+/, "")
      .slice(0, 128) || "upload";
  name.onchange = kind.onchange = () => rehearse(file);
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (await attempt("Learning…", () => post(file, {}))) {
      dialog.close();
      location.hash = name.value;
    }
  };
  if (!dialog.open) dialog.showModal();
  for (const guess of KINDS) {
    kind.value = guess;
    if (await rehearse(file)) return;
  }
}

/** @param {File} file */
const rehearse = (file) =>
  attempt("Reading…", async () => {
    /** @type {{accepted: number, skipped?: number, records: object[]}} */
    const { accepted, skipped, records } = await post(file, { dry_run: true });
    const heading = `${count(accepted)} observations${skipped ? `, and ${count(skipped)} skipped` : ""}. The first are:`;
    preview.textContent = [heading, ...records.map((record) => JSON.stringify(record))].join("\n");
  });

/**
 * Shows why it failed, if it does.
 * @param {string} meanwhile
 * @param {() => Promise<unknown>} work
 */
async function attempt(meanwhile, work) {
  [preview.textContent, preview.className, send.disabled] = [meanwhile, "", true];
  try {
    await work();
    send.disabled = false;
  } catch (error) {
    [preview.textContent, preview.className] = [error instanceof Error ? error.message : String(error), "refused"];
  }
  return !send.disabled;
}

/**
 * @param {File} file
 * @param {Record<string, boolean>} query
 */
function post(file, query) {
  const [, format, packing] = /(?:\.(csv|tsv))?(\.gz)?$/.exec(file.name.toLowerCase()) ?? [];
  const type = { csv: "text/csv", tsv: "text/tab-separated-values" }[format] ?? "application/octet-stream";
  const headers = { "Content-Type": type, ...(packing && { "Content-Encoding": "gzip" }) };
  const path = `/${encodeURIComponent(name.value)}/${kind.value}`;
  return call(
    path,
    { top: 0, ...(sort.checked && { sort: "time" }), ...query },
    { method: "POST", body: file, headers },
  );
}
