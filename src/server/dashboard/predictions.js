// Ranked predictions as bars, and why each is made.

import { ask } from "./api.js";
import { amount, atoms, count, find, html, note, percent, spell, table } from "./dom.js";

const TOP = 8;

/** @type {Panel} */
export async function predictions(body, view) {
  if (!view.stream.sizes.predicates) return false;
  /** @type {Prediction[]} */
  const ranked = (await ask(view, "predictions", { top: TOP })).predictions;
  // The buttons stay, so that one keeps the keyboard's focus and its bar can glide.
  if (!body.querySelector(".bar"))
    body.replaceChildren(note("Nothing is known yet."), ...Array.from({ length: TOP }, bar));
  const [nothing, ...bars] = /** @type {HTMLElement[]} */ ([...body.children]);
  nothing.hidden = ranked.length > 0;
  bars.forEach((button, place) => {
    const prediction = ranked.at(place);
    button.hidden = !prediction;
    if (!prediction) return;
    const [fill, name, wait, chance] = /** @type {HTMLElement[]} */ ([...button.children]);
    fill.style.width = `${100 * prediction.probability}%`;
    name.textContent = spell(prediction);
    wait.textContent = prediction.eta ? `in ${amount(Number(prediction.eta.toPrecision(2)))} s` : "";
    chance.textContent = prediction.probability < 0.001 ? "<0.1%" : percent(prediction.probability);
    button.onclick = () => explain(view, spell(prediction));
  });
  return true;
}

const bar = () => html("button", { class: "bar" }, html("i"), html("code"), html("small"), html("b"));

/**
 * @param {View} view
 * @param {string} atom
 */
async function explain(view, atom) {
  /** @type {Prediction[]} */
  const ranked = (await ask(view, "predictions", { top: 2 * TOP, explain: true })).predictions;
  const explanation = ranked.find((prediction) => spell(prediction) === atom)?.explanation;
  const parts = explanation ? story(explanation) : [note("The stream has moved on since. Choose again.")];
  find("#why h2", HTMLElement).textContent = `Why ${atom}?`;
  find("#why > div", HTMLElement).replaceChildren(...parts);
  find("#why", HTMLDialogElement).showModal();
}

/** @param {Explanation} explanation */
function story({ precedent, mapping, generic_space, blend, reasons }) {
  const weighed = reasons.map(({ part, evidence, weight }) => [
    html("td", {}, html("code", {}, part ?? "all of it")),
    html("td", {}, evidence),
    html("td", { class: "faint" }, weight.toFixed(2)),
  ]);
  const weights = [html("h3", {}, "What weighed most"), table(["For", "Evidence", "Weight"], weighed)];
  if (!precedent || !blend) return weights;
  return [
    html(
      "h3",
      {},
      `The closest precedent, which led there ${count(precedent.count)} of ${count(precedent.occasions)} times`,
    ),
    atoms(precedent.atoms, precedent.next),
    html("h3", {}, "Who plays whose part"),
    atoms(mapping.map(({ then, now }) => `${then} ↦ ${now}`)),
    html("h3", {}, "What then and now have in common"),
    atoms(generic_space),
    html("h3", {}, "The blend"),
    atoms(blend.atoms, blend.next),
    ...weights,
  ];
}
