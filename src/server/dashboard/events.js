// The newest events, with those that surprised or raised an alert marked.

import { call } from "./api.js";
import { amount, html, moment, spell, table } from "./dom.js";

const SHOWN = 40;
/** An event is marked if it is more surprising than this share of the recent ones, and by at least so many bits. */
const SURPRISING = { share: 0.9, bits: 4 };

/** @type {Panel} */
export async function events(body, { stream, events }) {
  const shown = events.slice(-SHOWN).reverse();
  const alerts = shown.length > 0 ? await alertsSince(stream, shown[shown.length - 1].seq) : [];
  const surprises = events.flatMap(({ surprise }) => surprise ?? []).sort((a, b) => a - b);
  const usual = Math.max(SURPRISING.bits, surprises[Math.floor((surprises.length - 1) * SURPRISING.share)] ?? 0);
  const hasTracks = shown.some(({ track }) => track !== null);
  const rows = shown.map((event) => [
    html("td", { class: "faint" }, moment(event.time)),
    ...(hasTracks ? [html("td", { class: "faint" }, (event.track ?? "").slice(0, 24))] : []),
    html(
      "td",
      {},
      html("code", {}, describe(event)),
      (event.surprise ?? 0) > usual && html("mark", { title: `${event.surprise?.toFixed(1)} bits` }, "surprising"),
      ...alerts
        .filter(({ seq }) => seq === event.seq)
        .map(({ watch }) => html("mark", { class: "alert" }, `alert: ${watch}`)),
    ),
  ]);
  body.replaceChildren(table(hasTracks ? ["Time", "Track", "Event"] : ["Time", "Event"], rows));
  return true;
}

/** @type {(stream: Stream, seq: number) => Promise<Alert[]>} */
const alertsSince = async (stream, seq) =>
  (await call(`/${stream.name}/alerts`, { after: seq - 1, limit: 1000 })).alerts;

/** @param {Happening} event */
function describe({ percepts, values = {} }) {
  const readings = Object.entries(values).map(
    ([name, value]) => `${name}=${typeof value === "number" ? amount(value) : value}`,
  );
  const parts = [...percepts.map(spell), ...readings];
  return parts.slice(0, 8).join("  ") + (parts.length > 8 ? " …" : "");
}
