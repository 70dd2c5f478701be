// Each feature's course: what happened, what is projected now, and what was projected a while ago.

import { ask } from "./api.js";
import { extent, legend, Plot } from "./chart.js";
import { amount, html, moment, note } from "./dom.js";

const STEPS = 20;
const PAST_FRAMES = 60;
const MOST_FEATURES = 6;

/**
 * The projections that this page has seen of one track, oldest first.
 * @type {{of: string, made: {time: number, steps: Step[]}[]}}
 */
let seen = { of: "", made: [] };

/** @type {Panel} */
export async function projection(body, view) {
  const frames = view.events.filter((event) => (event.track ?? "") === view.track && event.values).slice(-PAST_FRAMES);
  if (frames.length === 0) return false;
  /** @type {Projection} */
  const { steps, alternatives, note: caveat } = await ask(view, "projection", { steps: STEPS });
  const past = frames.map(({ time, values = {} }) => ({ time, values }));
  const earlier = remember(JSON.stringify([view.stream.name, view.track]), past[past.length - 1].time, steps);
  const names = Object.keys(past[past.length - 1].values)
    .filter((name) => points(past, name).length > 0)
    .slice(0, MOST_FEATURES);
  const cells = names.map((name) => html("div", {}, html("h3", {}, name)));
  const key = legend(
    ["ink", "What happened"],
    ["accent", "Projected now, with its 80% interval"],
    ["warm", "Projected earlier"],
  );
  body.replaceChildren(html("div", { class: "multiples" }, ...cells), key, note(caveat ?? ""));
  names.forEach((name, at) => {
    /** @type {[Point[], string][]} */
    const shapes = [
      [band(earlier, name), "band warm"],
      [band(steps, name), "band accent"],
      [points(past, name), "line ink"],
      [points(earlier, name), "line warm"],
      [points([...past.slice(-1), ...steps], name), "line accent"],
    ];
    for (const way of alternatives) shapes.push([points(way.steps, name), "line other accent"]);
    const all = shapes.flatMap(([shape]) => shape);
    const [x, y] = [0, 1].map((axis) => extent(all.map((point) => point[axis])));
    const plot = new Plot({ label: `${name} against time`, width: cells[at].clientWidth, height: 210, x, y });
    plot
      .xAxis(moment)
      .yAxis(amount)
      .edge(past[past.length - 1].time);
    for (const [shape, style] of shapes) plot.shape(shape, style);
    cells[at].append(plot.element);
  });
  return true;
}

/**
 * Keeps a projection, and returns the newest one whose whole course has since happened, or else the oldest.
 * @param {string} of
 * @param {number} time
 * @param {Step[]} steps
 */
function remember(of, time, steps) {
  if (seen.of !== of || time < (seen.made.at(-1)?.time ?? time)) seen = { of, made: [] };
  if (steps.length > 0 && seen.made.at(-1)?.time !== time) seen.made.push({ time, steps });
  const over = seen.made.findLastIndex((made) => made.steps[made.steps.length - 1].time <= time);
  seen.made.splice(0, Math.max(over, 0));
  return seen.made.at(0)?.steps.filter((step) => step.time <= time) ?? [];
}

/** @type {(steps: Step[], name: string, part?: "values" | "low" | "high") => Point[]} */
const points = (steps, name, part = "values") =>
  steps.flatMap((step) => {
    const value = step[part]?.[name];
    return typeof value === "number" ? [[step.time, value]] : [];
  });

/** @type {(steps: Step[], name: string) => Point[]} */
const band = (steps, name) => [...points(steps, name, "high"), ...points(steps, name, "low").reverse()];
