// One person: crops, attributes, timeline, and corrections.

import { call, get, list, may } from "./api.js";
import { button, clock, crop, every, field, form, h, length, own, personLink, put, section, spaced, table, toast } from "./dom.js";
import { reading, watchPerson, whereNow } from "./search.js";

const LEAST_LIKENESS = 0.15;

export async function personPage(page, wanted) {
  const person = await get(`people/${Number(wanted)}`);
  const { id } = person;
  const [path, alike] = await Promise.all([get(`people/${id}/path`), list("search", { like: id, limit: 6 })]);
  const act = (what, body) => call("POST", `api/people/${id}/${what}`, body);

  async function merge(other) {
    if (!confirm(`Make person ${other} and person ${id} one person?`)) return;
    history.replaceState(null, "", `#/person/${(await act("merge", { person: other })).id}`);
    toast(`Persons ${id} and ${other} are now one.`);
    page.reload();
  }

  async function split(ticked) {
    const views = Object.keys(ticked).map((index) => ({ camera: path.views[index].camera, time: path.views[index].time }));
    if (!views.length) throw new Error("Tick the crops that show someone else.");
    toast(h(".card", "Those are now ", personLink((await act("split", { views })).id)));
    page.reload();
  }

  async function erase() {
    if (!confirm(`Erase all that is stored of person ${id}? This cannot be undone.`)) return;
    await call("DELETE", `api/people/${id}`);
    toast(`Person ${id} is erased.`);
    location.hash = "#/search";
  }

  const splittable = may("operator") && path.views.length > 1;
  const views = path.views.map((view, index) => h("label", crop(id, view), view.camera, h("span", clock(view.time)),
    splittable && h("input", { type: "checkbox", name: index })));
  const attributes = Object.entries(person.attributes).map(([name, value]) => h("div", h("dt", spaced(name)), h("dd", reading(name, value))));
  const candidates = alike.filter((hit) => hit.score > LEAST_LIKENESS).map((hit) => h(".row", crop(hit.id), h(".stack.grow", personLink(hit.id),
    h("span.soft", `likeness ${hit.score.toFixed(2)}`), may("operator") && h("div", button("Same person", () => merge(hit.id))))));
  const mergeByNumber = form(({ other }) => merge(Number(other)), field("Merge with person number", "other", { type: "number", min: 1, required: true }), h("button", "Merge"));
  const timeline = h(".stack", lanes(path));
  every(3, page.signal, async () => timeline.contains(document.activeElement) || put(timeline, lanes(await get(`people/${id}/path`))));

  return h(".stack", { style: own(id) },
    h(".row", h("h1", h("i.dot"), `Person ${id}`), h("span.grow", whereNow(id, page.signal)),
      h("a.button", { href: `#/live?follow=${id}` }, "Follow live"),
      h("a.button", { href: `#/search?like=${id}` }, "More like this"),
      may("operator") && button("Watch", () => watchPerson(id), "primary"),
      may("admin") && button("Erase", erase, "danger")),
    h(".with-side",
      h(".stack",
        section("Crops", form(split, h(".views", views), splittable && h("div", h("button", "The ticked ones are someone else")))),
        section("Timeline", timeline),
        section("Attributes", h("dl.fields.narrow", attributes))),
      section("Could be the same person", candidates.length ? candidates : h("p.soft", "Nobody else looks like them."), may("operator") && mergeByNumber)));
}

function lanes({ cameras, zones }) {
  const stays = [...cameras, ...zones.map((stay) => ({ ...stay, place: `zone ${stay.place}` }))];
  const [start, end] = [cameras[0].start, Math.max(...cameras.map((stay) => stay.end))];
  const share = (seconds) => `${(100 * seconds) / (end - start || 1)}%`;
  const bar = (stay) => h("i", { style: { left: share(stay.start - start), width: share(stay.end - stay.start) }, title: clock(stay.start) });
  const places = [...new Set(stays.map((stay) => stay.place))];
  const rows = stays.toSorted((a, b) => b.start - a.start).map((stay) => [stay.place, clock(stay.start), clock(stay.end), length(stay.end - stay.start)]);
  return [
    places.map((place) => h(".lane", place, h(".track", stays.filter((stay) => stay.place === place).map(bar)))),
    h(".lane", h("span"), h(".row.soft", h("span.grow", clock(start)), clock(end))),
    h(".scroll", { tabindex: 0 }, table(["Where", "From", "Until", "For"], rows)),
  ];
}
