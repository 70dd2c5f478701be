// The page: the list of streams, the chosen one's heading, and keeping its panels up to date.

import { accuracy } from "./accuracy.js";
import { call } from "./api.js";
import { brief, count, find, html, percent } from "./dom.js";
import { events } from "./events.js";
import { predictions } from "./predictions.js";
import { projection } from "./projection.js";
import { situations } from "./situations.js";
import { timeline } from "./timeline.js";
import { acceptFiles } from "./upload.js";

/** Asking is cheaper for a busy stream than a push for each of its writes would be. */
const POLL_MS = 400;
const KEPT_EVENTS = 3000;
const MOST_STREAMS = 200;
const MOST_TRACKS = 200;
/** Each panel, with the least milliseconds between two of its drawings. */
const PANELS = /** @type {[string, Panel, number][]} */ ([
  ["projection", projection, 0],
  ["timeline", timeline, 700],
  ["predictions", predictions, 0],
  ["events", events, 0],
  ["accuracy", accuracy, 2000],
  ["situations", situations, 5000],
]);

const trouble = find("#trouble", HTMLElement);
const trackChoice = find("#track", HTMLSelectElement);
const pause = find("#pause", HTMLButtonElement);

/** @type {{name: string, seq: number, events: Happening[], milestones: Milestone[]}} */
let known = { name: "", seq: 0, events: [], milestones: [] };
/** @type {Map<string, {of: string, seq: number, at: number}>} */
const drawn = new Map();
let streams = { at: -Infinity, list: /** @type {Stream[]} */ ([]) };

async function refresh() {
  const wanted = location.hash.slice(1);
  if (performance.now() - streams.at > 2000 || (wanted !== known.name && wanted !== "") || streams.list.length === 0) {
    streams = { list: (await call("", { limit: MOST_STREAMS })).streams, at: performance.now() };
  }
  const name = /^[\w.:-]+$/.test(wanted) ? wanted : streams.list.at(0)?.name;
  showStreams(name);
  find("#empty", HTMLElement).hidden = name !== undefined;
  find("#stream", HTMLElement).hidden = name !== known.name;
  if (name === undefined || (name === known.name && pause.ariaPressed === "true")) return;

  /** @type {Stream} */
  const stream = await call(`/${name}`);
  if (stream.fault) throw new Error(stream.fault);
  await catchUp(stream);
  find("#stream", HTMLElement).hidden = false;
  showHeading(stream);
  const track = trackChoice.selectedIndex > 0 ? trackChoice.value : (known.events.at(-1)?.track ?? "");
  await Promise.all(
    PANELS.map((panel) => draw(panel, { stream, track, events: known.events, milestones: known.milestones })),
  );
}

/** @param {Stream} stream */
async function catchUp({ name, seq }) {
  if (name !== known.name || seq < known.seq) {
    known = { name, seq: 0, events: [], milestones: [] };
    trackChoice.replaceChildren(html("option", {}, "the latest"));
    pause.ariaPressed = "false";
  }
  if (seq === known.seq) return;
  /** @type {Recent} */
  const recent = await call(`/${name}/recent`, { after: known.seq });
  const earlier = recent.missed ? [] : known.events;
  known = {
    name,
    seq: recent.seq,
    events: [...earlier, ...recent.events].slice(-KEPT_EVENTS),
    milestones: recent.accuracy,
  };
  const listed = new Set([...trackChoice.options].slice(1).map((option) => option.value));
  for (const track of new Set(recent.events.map((event) => event.track ?? ""))) {
    if (!listed.has(track)) trackChoice.append(html("option", { value: track }, track || "the default"));
  }
  for (const option of [...trackChoice.options].slice(1, -MOST_TRACKS)) if (!option.selected) option.remove();
}

/**
 * @param {[string, Panel, number]} panel
 * @param {View} view
 */
async function draw([id, panel, rest], view) {
  const [card, last, at] = [find(`#${id}`, HTMLElement), drawn.get(id), performance.now()];
  const of = JSON.stringify([view.stream.name, trackChoice.selectedIndex > 0 && view.track, innerWidth]);
  if (last?.of === of && (last.seq === known.seq || at - last.at < rest)) return;
  const body = find(`#${id} > div`, HTMLElement);
  const [wasHidden, hasContent] = [card.hidden, await panel(body, view)];
  card.hidden = !hasContent;
  // While it was hidden it had no width to draw to.
  if (wasHidden && hasContent) await panel(body, view);
  drawn.set(id, { of, seq: known.seq, at });
}

/** @param {string | undefined} current */
function showStreams(current) {
  const nav = find("#streams", HTMLElement);
  const links = () => [...nav.querySelectorAll("a")];
  if (
    links()
      .map((link) => link.hash)
      .join() !== streams.list.map(({ name }) => `#${name}`).join()
  ) {
    nav.replaceChildren(
      ...streams.list.map(({ name }) => html("a", { href: `#${name}` }, html("span", {}, name), html("small"))),
    );
  }
  links().forEach((link, at) => {
    link.ariaCurrent = streams.list[at].name === current ? "page" : null;
    link.children[1].textContent = brief(streams.list[at].seq);
  });
}

/** @param {Stream} stream */
function showHeading({ name, seq, sizes, accuracy }) {
  const sized = ["tracks", "sensors", "fluents", "features"].filter(
    (kind) => sizes[kind] > (kind === "tracks" ? 1 : 0),
  );
  const figures = [
    ["observations", count(seq)],
    ...(accuracy.top1 === null ? [] : [["first prediction right", percent(accuracy.top1)]]),
    ...sized.map((kind) => [kind, count(sizes[kind])]),
  ];
  document.title = `${name} · Portent`;
  find("#name", HTMLElement).textContent = name;
  find("#figures", HTMLElement).replaceChildren(
    ...figures.map(([term, value]) => html("div", {}, html("dt", {}, term), html("dd", {}, value))),
  );
  find("#track-choice", HTMLElement).hidden = trackChoice.length <= 2;
}

async function keepUp() {
  try {
    if (!document.hidden) await refresh();
    trouble.hidden = true;
  } catch (error) {
    trouble.textContent =
      error instanceof TypeError ? "The service does not answer. Trying again…" : String(error).replace(/^Error: /, "");
    trouble.hidden = false;
  }
  setTimeout(keepUp, POLL_MS);
}

find("#first-curl", HTMLElement).textContent =
  `curl ${new URL("v1/streams/fox/percepts", location.href)} -d '\n` +
  "  (loc+ Ed road)\n  (loc+ Fox1 road) (goE Fox1 east) (loc- Fox1 road)\n  (loc+ Fox2 road) (goE Fox2 east)'";
pause.onclick = () => (pause.ariaPressed = String(pause.ariaPressed !== "true"));
acceptFiles();
keepUp();
