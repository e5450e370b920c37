// Chooses the page, and keeps the header's news.

import { accessPage } from "./access.js";
import { alertCard, alertsPage } from "./alerts.js";
import { call, get, list, may, site } from "./api.js";
import { cameraPage, camerasPage } from "./cameras.js";
import { countsPage } from "./counts.js";
import { every, h, put, toast } from "./dom.js";
import { on, watch } from "./events.js";
import { personPage } from "./person.js";
import { rulesPage } from "./rules.js";
import { searchPage } from "./search.js";
import { livePage } from "./wall.js";

const PAGES = {
  live: livePage, search: searchPage, person: personPage, alerts: alertsPage, rules: rulesPage,
  cameras: camerasPage, camera: cameraPage, counts: countsPage, access: accessPage,
};
const main = document.querySelector("main");
const byId = (id) => document.getElementById(id);
let leaving = new AbortController();
let name;

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [path, search] = location.hash.slice(2).split("?");
  name = Object.hasOwn(PAGES, path.split("/")[0]) ? path.split("/")[0] : "live";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  let content, pictures = [];
  const page = { signal, reload: show, params: Object.fromEntries(new URLSearchParams(search)) };
  page.watch = (cameras) => signal.aborted || watch((pictures = cameras));
  try {
    content = await PAGES[name](page, decodeURIComponent(path.split("/")[1] ?? ""));
  } catch (error) {
    content = h("p.card.problem", { role: "alert" }, error.message);
  }
  if (signal.aborted) return;
  watch(pictures);
  put(main, content).focus({ preventScroll: true });
}

async function countUnread() {
  const unread = (await list("alerts")).filter((alert) => !alert.acknowledged_by).length;
  put(byId("unread"), unread > 99 ? "99+" : unread).hidden = !unread;
  document.title = unread ? `(${byId("unread").textContent}) crosscam` : "crosscam";
}

async function showTroubles() {
  const link = (page, text) => h("a", { href: `#/${page}` }, text);
  try {
    const rules = await list("rules");
    const failing = rules.flatMap((rule) => (rule.failing ?? []).map((one) => `${rule.name}: ${one.waiting} waiting for its ${one.sink} (${one.problem})`));
    const texts = [...rules.map((rule) => rule.problem).filter(Boolean), ...failing];
    put(byId("troubles"), texts.slice(0, 3).map((text) => link("rules", text)));
  } catch (error) {
    put(byId("troubles"), link("live", error.message));
  }
}

async function start() {
  try {
    Object.assign(site, await get("site"));
  } catch (error) {
    put(main, h("p.card.problem", error.message));
    return setTimeout(start, 2000);
  }
  site.ahead = site.time - Date.now() / 1000;
  byId("caller").textContent = `${site.caller.name} · ${site.caller.role}`;
  byId("access").hidden = !may("admin");
  byId("logout").onclick = () => call("POST", "logout").then(() => location.replace("login"));

  const told = new Set();
  let counting;
  on("alert", undefined, (alert) => {
    const fresh = !told.has(alert.id) && !alert.superseded && Date.now() / 1000 + site.ahead - alert.time < 30;
    told.add(alert.id);
    if (fresh && !["live", "alerts"].includes(name)) toast(alertCard(alert), 12);
    counting ??= setTimeout(() => ((counting = null), countUnread()), 300);
  });
  on("open", undefined, countUnread);
  every(5, new AbortController().signal, showTroubles);
  addEventListener("hashchange", show);
  showTroubles();
  show();
}

start();
