// When each sensor was on, with the fluents and episodes found in that drawn above.

import { ask } from "./api.js";
import { extent, legend, Plot } from "./chart.js";
import { moment } from "./dom.js";

const CHANGES = 90;
const MOST_ROWS = { sensors: 24, fluents: 5 };
const ROW_HEIGHT = 19;

/** @typedef {Map<string, {span: Point, isOpen?: boolean}[]>} Lanes */

/** @type {Panel} */
export async function timeline(body, view) {
  const changes = view.events
    .filter((event) => (event.track ?? "") === view.track && event.percepts.some(isChange))
    .slice(-CHANGES);
  if (!view.stream.sizes.sensors || changes.length < 2) return false;
  const [from, to] = extent(changes.map(({ time }) => time));
  /** @type {{episodes: Episode[], boundaries: number[]}} */
  const { episodes, boundaries } = await ask(view, "episodes", { from: from.toFixed(6), limit: 1000 });
  const parts = episodes
    .flatMap((episode) => episode.parts)
    .filter((part) => part.fluent.startsWith("(") && part.end > from);
  /** @type {[string, Lanes, number][]} */
  const groups = [
    ["warm", fluentLanes(episodes, to), MOST_ROWS.fluents],
    ["second", fluentLanes(parts, to), MOST_ROWS.fluents],
    ["accent", sensorLanes(changes, [from, to]), MOST_ROWS.sensors],
  ];
  const rows = groups.flatMap(([style, lanes, most]) =>
    [...lanes]
      .slice(0, most)
      .sort()
      .map(([name, spells]) => ({ style, name, spells })),
  );
  const [width, height] = [body.clientWidth, rows.length * ROW_HEIGHT + 30];
  const label = "Sensors, fluents and episodes against time";
  const plot = new Plot({
    label,
    width,
    height,
    left: Math.min(250, width / 3),
    x: [from, to],
    y: [0.5 - rows.length, 0.5],
  });
  plot.xAxis(moment);
  for (const time of boundaries) if (time >= from && time <= to) plot.edge(time);
  rows.forEach(({ style, name, spells }, row) => {
    plot.row(-row, name);
    for (const { span, isOpen } of spells) plot.spell(-row, span, isOpen ? `${style} open` : style);
  });
  body.replaceChildren(
    plot.element,
    legend(["warm", "Episodes"], ["second", "Fluents within them"], ["accent", "Sensors"]),
  );
  return true;
}

/** @type {(atom: Atom) => boolean} */
const isChange = ({ predicate, args }) => args.length === 0 && /.[+-]$/s.test(predicate);

/** @type {(occurrences: {fluent: string, start: number, end: number | null}[], now: number) => Lanes} */
function fluentLanes(occurrences, now) {
  /** @type {Lanes} */
  const lanes = new Map();
  for (const { fluent, start, end } of occurrences) {
    lanes.set(fluent, [...(lanes.get(fluent) ?? []), { span: [start, end ?? now], isOpen: end === null }]);
  }
  return lanes;
}

/** @type {(changes: Happening[], span: Point) => Lanes} */
function sensorLanes(changes, [from, to]) {
  /** @type {Lanes} */
  const lanes = new Map();
  for (const { time, percepts } of changes) {
    for (const { predicate } of percepts.filter(isChange)) {
      const [sensor, opens] = [predicate.slice(0, -1), predicate.endsWith("+")];
      const spells = lanes.get(sensor) ?? (opens ? [] : [{ span: [from, to] }]);
      if (opens) spells.push({ span: [time, to] });
      else spells[spells.length - 1].span[1] = time;
      lanes.set(sensor, spells);
    }
  }
  return lanes;
}
