// Builds elements. Text only ever goes in as text.

import { query, site } from "./api.js";

function fill(node, [first, ...rest]) {
  const plain = first?.constructor === Object;
  for (const [name, value] of Object.entries(plain ? first : {})) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), reporting(value));
    else if (name === "style") for (const entry of Object.entries(value)) node.style.setProperty(...entry);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  return put(node, plain ? rest : [first, ...rest]);
}

export function put(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

// h("p.soft", {title: "optional attributes"}, ...children)
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes.filter(Boolean));
  return fill(node, content);
}

export const svg = (tag, ...content) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), content);

export const reporting = (action) => async (event) => {
  try {
    await action(event);
  } catch (error) {
    toast(h(".card.problem", error.message));
  }
};

export function toast(content, seconds = 7) {
  const node = typeof content === "string" ? h(".card", content) : content;
  const toasts = document.getElementById("toasts");
  toasts.append(node);
  if (toasts.children.length > 3) toasts.firstChild.remove();
  setTimeout(() => node.remove(), 1000 * seconds);
}

export const button = (label, onclick, kind = "") => h(`button.${kind}`, { type: "button", onclick }, label);
export const field = (label, name, more = {}) => h("label", label, h("input", { name, autocomplete: "off", ...more }));

export function choice(label, name, options, chosen, none = "any") {
  const option = (value, text = value) => h("option", { value, selected: value === chosen }, text);
  const all = options.map((one) => (Array.isArray(one) ? option(...one) : option(one)));
  return h("label", label, h("select", { name, "aria-label": label }, none && option("", none), all));
}

export function form(submit, ...content) {
  const problem = h("p.problem", { role: "alert" });
  async function onsubmit(event) {
    event.preventDefault();
    problem.textContent = "";
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
    } catch (error) {
      problem.textContent = error.message;
    }
  }
  return h("form.stack", { onsubmit }, content, problem);
}

export function table(titles, rows, empty = "None yet.") {
  if (!rows.length) return h("p.soft", empty);
  const line = (tag, cells) => h("tr", cells.map((cell) => h(tag, cell)));
  return h("table", line("th", titles), rows.map((cells) => line("td", cells)));
}

export const section = (title, ...content) => h("section.card.stack", h("h2", title), content);

// The colours of the video and the report.
export function own(person) {
  if (!person) return { "--own": "#ccc" };
  return { "--own": `hwb(${((person * 0.618034) % 1) * 360} ${95 * (person % 2 ? 0.45 : 0.15)}% 5%)` };
}

export const dot = (color) => h("i.dot", { style: { "--own": CSS.supports("color", color) ? color : "transparent" } });
export const personLink = (id) => h("a", { href: `#/person/${id}` }, h("i.dot", { style: own(id) }), `Person ${id}`);
export const spaced = (name) => name.replaceAll("_", " ");
export const percent = (share) => `${Math.round(100 * share)}%`;

export function crop(person, near = {}) {
  const src = `api/people/${person}/crop?${query({ camera: near.camera, time: near.time })}`;
  const onerror = (event) => event.target.replaceWith(h(".crop"));
  return site.store_crops && near.crop !== false ? h("img.crop", { src, alt: `Person ${person}`, loading: "lazy", onerror }) : h(".crop");
}

export function clock(seconds) {
  const zone = { timeZone: site.time_zone ?? undefined };
  const date = new Date(1000 * seconds);
  const today = date.toLocaleDateString([], zone) === new Date().toLocaleDateString([], zone);
  return date.toLocaleString([], { ...zone, timeStyle: "medium", dateStyle: today ? undefined : "medium" });
}

export function length(seconds) {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export const PERIODS = [["300", "last 5 minutes"], ["3600", "last hour"], ["28800", "last 8 hours"], ["86400", "last day"]];
export const ago = (seconds) => (seconds ? Date.now() / 1000 + site.ahead - seconds : null);

export function every(seconds, signal, action) {
  const timer = setInterval(() => Promise.resolve(action()).catch(() => {}), 1000 * seconds);
  signal.addEventListener("abort", () => clearInterval(timer));
}
