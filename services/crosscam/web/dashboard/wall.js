// The wall of live cameras, and following one person over it.

import { alertFeed } from "./alerts.js";
import { get, list } from "./api.js";
import { button, clock, crop, every, h, own, personLink, put } from "./dom.js";
import { camerasSeeing, on } from "./events.js";
import { floorMap } from "./floor.js";
import { health, Screen } from "./screen.js";

const AT_ONCE = 16;

export async function livePage(page) {
  const cameras = await list("cameras");
  const [wall, banner, pager, where] = [h(".wall"), h(".card.row.following", { hidden: true }), h(".row"), h("p", { role: "status" })];
  let tiles = new Map(), followed = null, lastSeen = "";

  function showFrom(first) {
    const shown = cameras.slice(first, first + AT_ONCE);
    tiles = new Map(shown.map((camera) => [camera.name, tile(camera, (id) => follow(id === followed ? null : id))]));
    put(wall, [...tiles.values()].map((one) => one.node));
    wall.style.setProperty("--width", shown.length > 4 ? "240px" : "max(320px, 34%)");
    const firsts = cameras.map((_, index) => index).filter((index) => index % AT_ONCE === 0);
    put(pager, firsts.length > 1 && firsts.map((index) => {
      const label = `${index + 1}–${Math.min(index + AT_ONCE, cameras.length)}`;
      return h("button", { "aria-pressed": String(index === first), onclick: () => showFrom(index) }, label);
    }));
    page.watch(shown.map((camera) => camera.name));
  }

  async function follow(id) {
    history.replaceState(null, "", id ? `#/live?follow=${id}` : "#/live");
    [followed, banner.hidden] = [id, !id];
    if (!id) return update();
    const about = h(".stack.grow", h("h2", "Following ", personLink(id)), where);
    put(banner, crop(id), about, button("Stop following", () => follow(null)));
    const last = (await get(`people/${id}/path`)).cameras.reduce((a, b) => (a.end > b.end ? a : b));
    lastSeen = `${last.place} at ${clock(last.end)}`;
    update();
  }

  function update() {
    const here = followed ? camerasSeeing(followed) : [];
    if (here.length) lastSeen = `${here[0]} at ${clock(Date.now() / 1000)}`;
    const text = here.length ? `Now on ${here.join(" and ")}` : `Not in view. Last seen on ${lastSeen}`;
    if (where.textContent !== text) where.textContent = text;
    const index = cameras.findIndex((camera) => camera.name === here[0]);
    if (index >= 0 && !here.some((name) => tiles.has(name))) showFrom(index - (index % AT_ONCE));
    for (const [name, { node }] of tiles) {
      node.style.setProperty("--own", own(followed)["--own"]);
      node.classList.toggle("found", here.includes(name));
      node.classList.toggle("dim", here.length > 0 && !here.includes(name));
    }
  }

  on("frame", page.signal, (frame) => tiles.get(frame.camera)?.screen.show(frame, followed));
  on("ids", page.signal, ({ merged }) => merged.forEach(([gone, kept]) => gone === followed && follow(kept)));
  every(0.25, page.signal, update);
  every(2, page.signal, async () => {
    const now = await list("cameras");
    if (String(now.map((one) => one.name)) !== String(cameras.map((one) => one.name))) return page.reload();
    for (const camera of now) tiles.get(camera.name)?.tell(camera);
  });
  showFrom(0);
  if (page.params.follow) await follow((await get(`people/${Number(page.params.follow)}`)).id);
  const none = !cameras.length && h("p.card", "No cameras yet. ", h("a", { href: "#/cameras" }, "Add one."));
  const side = h("aside.stack", floorMap(cameras, page.signal), h("h2", "Alerts"), await alertFeed(page.signal, 6));
  return h(".with-side", h(".stack", banner, pager, none, wall), side);
}

function tile(camera, choose) {
  const [screen, state] = [new Screen(camera, choose), h("span", health(camera))];
  function tell(now) {
    put(state, health(now));
    if (now.state !== "online") screen.clear(); // an old picture would pass for the present
  }
  return { screen, tell, node: h("figure.card.tile", h("figcaption.row", h("b.grow", camera.name), state), screen.node) };
}
