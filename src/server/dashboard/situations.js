// The situation table.

import { call } from "./api.js";
import { atoms, count, html, note, percent, table } from "./dom.js";

const FETCHED = 300;
const SHOWN = 25;

/** @type {Panel} */
export async function situations(body, { stream }) {
  if (!stream.sizes.situations) return false;
  /** @type {Situation[]} */
  const oldest = (await call(`/${stream.name}/situations`, { limit: FETCHED })).situations;
  const rows = oldest
    .sort((a, b) => b.count - a.count)
    .slice(0, SHOWN)
    .map((situation) => [
      html("td", {}, situation.atoms.length > 0 ? atoms(situation.atoms) : html("small", {}, "nothing")),
      html(
        "td",
        {},
        ...situation.next.slice(0, 2).map((next) => atoms([`${next.atom} ${percent(next.count / situation.count)}`])),
      ),
      html("td", { class: "faint" }, count(situation.count)),
    ]);
  const rest = `The commonest of the first ${count(oldest.length)}, out of ${count(stream.sizes.situations)}.`;
  body.replaceChildren(table(["Situation", "Next", "Times"], rows), note(stream.sizes.situations > SHOWN ? rest : ""));
  return true;
}
