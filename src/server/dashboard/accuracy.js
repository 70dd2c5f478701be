// How well the stream has been predicted, from its start.

import { legend, Plot } from "./chart.js";
import { amount, brief, note, percent } from "./dom.js";

/** @type {Panel} */
export async function accuracy(body, { stream, milestones }) {
  /** @type {(measure: keyof Milestone) => Point[]} */
  const series = (measure) =>
    milestones.flatMap((milestone) => (milestone[measure] === null ? [] : [[milestone.seq, milestone[measure]]]));
  const [top1, top5, errors] = [series("top1"), series("top5"), series("projection_error")];
  if (top1.length + errors.length < 2) {
    body.replaceChildren(note("There is too little to measure yet."));
    return true;
  }
  /** @type {(label: string, top: number) => Plot} */
  const plot = (label, top) =>
    new Plot({ label, width: body.clientWidth, height: 225, x: [0, stream.seq], y: [0, top] }).xAxis(brief);
  body.replaceChildren();
  if (top1.length > 1) {
    const hits = plot("The share of events that were foreseen, against the number of observations", 1).yAxis(percent);
    hits.shape(top5, "line second");
    hits.shape(top1, "line accent");
    body.append(hits.element, legend(["accent", "First prediction right"], ["second", "Among the first five"]));
  }
  if (errors.length > 1) {
    const worst = Math.max(...errors.map(([, error]) => error));
    const misses = plot("The error of projections, against the number of observations", worst).yAxis(amount);
    misses.shape(errors, "line accent");
    body.append(misses.element, legend(["accent", "Error five steps ahead, in standard deviations"]));
  }
  return true;
}
