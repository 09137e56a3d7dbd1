// Calls to the service. The token goes in a header, so it is in no address and no cookie.

const PATIENCE_MS = 15_000;

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const setToken = (token) => sessionStorage.setItem("token", token.trim().replace(/[^ -~]/g, ""));
export const hasToken = () => Boolean(sessionStorage.getItem("token"));

/** A query string of the values that are given. */
export const queryOf = (values) =>
  new URLSearchParams(Object.entries(values).filter(([, value]) => (value ?? "") !== "")).toString();

export async function call(path, options = {}) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem("token")}` } : {};
  const response = await fetch(`v1/${path}`, { signal: AbortSignal.timeout(PATIENCE_MS), ...options, headers });
  if (!response.ok) {
    const told = await response.json().catch(() => ({}));
    throw new Refusal(response.status, told.error ?? response.statusText);
  }
  return response;
}

export const json = async (path, options) => (await call(path, options)).json();
export const send = (method, path, value) => json(path, { method, body: JSON.stringify(value) });

/** A picture or a clip. The cameras' state must not wait behind a page of them. */
export const media = async (path, options) => (await call(path, { priority: "low", ...options })).blob();

export async function* lines(path, options) {
  const reader = (await call(path, options)).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const whole = (rest + part.value).split("\n");
    rest = whole.pop();
    yield* whole;
  }
}
