// Calls to the service. The token goes in a header, so it is in no address and no cookie.

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const setToken = (token) => sessionStorage.setItem("token", token.trim().replace(/[^ -~]/g, ""));
export const hasToken = () => Boolean(sessionStorage.getItem("token"));
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function call(path, options = {}) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem("token")}` } : {};
  const response = await fetch(`v1/${path}`, { ...options, headers });
  if (!response.ok) {
    const told = await response.json().catch(() => ({}));
    throw new Refusal(response.status, told.error ?? response.statusText);
  }
  return response;
}

export const json = async (path, options) => (await call(path, options)).json();

export async function* lines(path, options) {
  const reader = (await call(path, options)).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const whole = (rest + part.value).split("\n");
    rest = whole.pop();
    yield* whole;
  }
}
