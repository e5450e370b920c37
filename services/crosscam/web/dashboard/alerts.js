// The feed of alerts.

import { call, get, may } from "./api.js";
import { button, clock, crop, h, personLink, put } from "./dom.js";
import { on } from "./events.js";

export function alertCard(alert) {
  async function acknowledge() {
    await call("POST", `api/alerts/${alert.id}/acknowledge`);
    card.closest("#toasts") && card.remove();
  }
  const seen = alert.acknowledged_by;
  const action = seen ? h("span.soft", `Acknowledged by ${seen}`) : may("operator") && button("Acknowledge", acknowledge);
  const card = h(`article.card.alert.${seen ? "seen" : ""}`, crop(alert.person, alert), h(".stack",
    h("b", alert.rule),
    h("p", personLink(alert.person), ` on ${alert.camera}, ${clock(alert.time)}`),
    h("p.soft", alert.reason),
    h(".row", action, h("a", { href: `#/live?follow=${alert.person}` }, "Follow")),
  ));
  return card;
}

export async function alertFeed(signal, limit, canGrow) {
  const feed = h(".stack");
  let cards = new Map(), waiting;
  async function load() {
    const { items, next } = await get("alerts", { limit });
    // Cards that have not changed stay, and with them the focus.
    cards = new Map(items.map((alert) => [JSON.stringify(alert), cards.get(JSON.stringify(alert)) ?? alertCard(alert)]));
    const focused = document.activeElement;
    const more = canGrow && next && limit < 1000 && button("Show more", () => ((limit = Math.min(2 * limit, 1000)), load()));
    put(feed, [...cards.values()], more, !items.length && h("p.soft", "No alerts."));
    if (feed.contains(focused)) focused.focus({ preventScroll: true });
  }
  const soon = () => (waiting ??= setTimeout(() => ((waiting = null), load()), 150));
  on("alert", signal, soon);
  on("open", signal, soon);
  on("ids", signal, ({ merged }) => merged.some(([, kept]) => !kept) && soon());
  await load();
  return feed;
}

export const alertsPage = async (page) => h(".stack", h("h1", "Alerts"), await alertFeed(page.signal, 50, true));
