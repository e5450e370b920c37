// The HTTP API, and what every page knows of the site.

export const site = {};

export const may = (role) => site.caller.role === "admin" || site.caller.role === role;
export const part = encodeURIComponent;

export function query(values) {
  return new URLSearchParams(Object.entries(values).filter(([, value]) => value != null && value !== ""));
}

export async function call(method, path, body) {
  const request = { method, headers: { "X-Requested-With": "crosscam" } };
  request.body = body instanceof FormData ? body : JSON.stringify(body);
  const reply = await fetch(path, request).catch(() => {
    throw new Error("The service does not answer.");
  });
  if (reply.status === 401) location.replace("login");
  if (reply.status === 204) return null;
  const answer = await reply.json().catch(() => ({ detail: `The service answered with status ${reply.status}.` }));
  if (!reply.ok) throw new Error(answer.detail);
  return answer;
}

export const get = (path, values = {}) => call("GET", `api/${path}?${query(values)}`);
export const list = async (path, values) => (await get(path, values)).items;

export const namesOf = (cameras, kind) => [...new Set(cameras.flatMap((camera) => Object.keys(camera[kind])))].sort();

// It never replaces a rule: a name that is taken gets a number.
export async function addRule(name, rule) {
  const taken = new Set((await list("rules")).map((one) => one.name));
  let free = name.slice(0, 190);
  for (let number = 2; taken.has(free); number++) free = `${name.slice(0, 190)} (${number})`;
  await call("PUT", `api/rules/${part(free)}`, rule);
  return free;
}
