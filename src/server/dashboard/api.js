// Calling the service, with its token if it wants one.

import { find } from "./dom.js";

const login = find("#login", HTMLDialogElement);
const field = find("#login input", HTMLInputElement);

/** @returns {Promise<void>} */
function askForToken() {
  if (!login.open) login.showModal();
  return new Promise((resolve) => login.addEventListener("close", () => resolve(), { once: true }));
}

login.addEventListener("submit", () => {
  sessionStorage.setItem("token", field.value.trim());
  field.value = "";
});

/**
 * Throws what the service says is wrong.
 * @param {string} path After `/v1/streams`.
 * @param {Record<string, string | number | boolean>} query
 * @param {{method?: string, body?: Blob, headers?: Record<string, string>}} request
 * @returns {Promise<any>}
 */
export async function call(path, query = {}, request = {}) {
  const token = sessionStorage.getItem("token");
  const parameters = new URLSearchParams(Object.entries(query).map(([name, value]) => [name, String(value)]));
  const headers = { ...request.headers, ...(token && /^[ -~]+$/.test(token) && { Authorization: `Bearer ${token}` }) };
  const reply = await fetch(`v1/streams${path}?${parameters}`, { ...request, headers });
  if (reply.status === 401) return askForToken().then(() => call(path, query, request));
  const body = await reply.json();
  if (!reply.ok) throw new Error(body.detail);
  return body;
}

/** @type {(view: View, part: string, query?: Record<string, string | number | boolean>) => Promise<any>} */
export const ask = ({ stream, track }, part, query) => call(`/${stream.name}/${part}`, { track, ...query });
