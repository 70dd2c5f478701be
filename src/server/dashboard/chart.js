// Axes, lines and bands in SVG.

import { html, svg } from "./dom.js";

/** Pixels to the right of a plot, above it and below it. */
const MARGIN = { right: 14, top: 8, bottom: 22 };

/** @type {(values: number[]) => Point} */
export const extent = (values) => [Math.min(...values), Math.max(...values)];

/** @type {(domain: Point, range: Point) => (value: number) => number} */
const scale =
  ([low, high], [from, to]) =>
  (value) =>
    from + (to - from) * (high > low ? (value - low) / (high - low) : 0.5);

/**
 * About so many round numbers within a domain.
 * @param {Point} domain
 * @param {number} most
 */
function ticks([low, high], most) {
  const rough = (high - low) / most;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(low / step);
  const all = Array.from({ length: most + 1 }, (_, at) => (first + at) * step + 0);
  return high > low ? all.filter((tick) => tick <= high) : [low];
}

export class Plot {
  /** @param {{label: string, width: number, height: number, left?: number, x: Point, y: Point}} frame */
  constructor({ label, width, height, left = 52, x, y }) {
    this.domains = { x, y };
    this.box = { left, right: width - MARGIN.right, top: MARGIN.top, bottom: height - MARGIN.bottom };
    this.x = scale(x, [this.box.left, this.box.right]);
    this.y = scale(y, [this.box.bottom, this.box.top]);
    this.element = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label });
  }

  /** @param {(value: number) => string} spell */
  xAxis(spell) {
    const { left, right, bottom } = this.box;
    for (const tick of ticks(this.domains.x, Math.max(2, Math.floor((right - left) / 110)))) {
      this.element.append(svg("text", { x: this.x(tick), y: bottom + 16, "text-anchor": "middle" }, spell(tick)));
    }
    return this;
  }

  /** @param {(value: number) => string} spell */
  yAxis(spell) {
    for (const tick of ticks(this.domains.y, 4)) this.row(tick, spell(tick));
    return this;
  }

  /**
   * A rule across the plot, with its name before it.
   * @param {number} value
   * @param {string} name
   */
  row(value, name) {
    const y = this.y(value);
    const room = Math.floor((this.box.left - 10) / 6.8);
    const shown = name.length > room ? `${name.slice(0, room - 1)}…` : name;
    this.element.append(
      svg("line", { class: "grid", x1: this.box.left, x2: this.box.right, y1: y, y2: y }),
      svg("text", { x: this.box.left - 8, y: y + 4, "text-anchor": "end" }, shown, svg("title", {}, name)),
    );
  }

  /** @param {number} value */
  edge(value) {
    const x = this.x(value);
    this.element.append(svg("line", { class: "edge", x1: x, x2: x, y1: this.box.top, y2: this.box.bottom }));
  }

  /**
   * @param {Point[]} points
   * @param {string} style Classes, of which `band` fills the shape and `line` draws it.
   */
  shape(points, style) {
    const pixels = points.map(([x, y]) => `${this.x(x).toFixed(1)},${this.y(y).toFixed(1)}`);
    this.element.append(svg("polyline", { class: style, points: pixels.join(" ") }));
  }

  /**
   * A stretch of time on a row, cut to the plot.
   * @param {number} value
   * @param {Point} span
   * @param {string} style
   */
  spell(value, span, style) {
    const [from, to] = span.map((time) => Math.min(Math.max(this.x(time), this.box.left), this.box.right));
    const shape = { x: from, y: this.y(value) - 5.5, width: Math.max(to - from, 1.5), height: 11, rx: 3 };
    this.element.append(svg("rect", { class: `spell ${style}`, ...shape }));
  }
}

/** @type {(...entries: [string, string][]) => HTMLElement} */
export const legend = (...entries) =>
  html(
    "p",
    { class: "legend" },
    ...entries.map(([style, name]) => html("span", { class: style }, html("small", {}, name))),
  );
