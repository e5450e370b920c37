// Search by what a witness says, by a photo, or by a person.

import { addRule, call, list, may, namesOf, query, site } from "./api.js";
import { ago, button, choice, clock, crop, dot, every, field, form, h, own, percent, PERIODS, personLink, put, spaced, toast } from "./dom.js";
import { camerasSeeing } from "./events.js";

const COOLDOWN = 300;
const COMMON = ["backpack", "bag", "hat", "gender"];
let photo = null; // outlives the page, so that going back to a search finds it again

export async function watchPerson(id) {
  const name = await addRule(`watch person ${id}`, { person: id, cooldown: COOLDOWN });
  toast(`You will be alerted when they are seen. The rule is "${name}".`);
}

export function whereNow(id, signal) {
  const link = h("a.badge.online", { href: `#/live?follow=${id}` });
  function update() {
    const here = camerasSeeing(id);
    const text = here.length ? `now on ${here.join(", ")}` : "";
    if (link.textContent !== text) link.textContent = text;
  }
  every(0.5, signal, update);
  update();
  return link;
}

export function reading(name, { value, confidence }) {
  if (value === "unknown") return h("span.soft", "unknown");
  return h("span", name.endsWith("_color") && dot(value), value, h("small.soft", ` ${percent(confidence)}`));
}

export async function searchPage(page) {
  const [cameras, params, results] = [await list("cameras"), page.params, h(".stack")];
  const filter = h("input", { name: "filter", value: params.filter, autocomplete: "off", placeholder: "upper_color=red backpack=yes" });
  let like = params.like, pick = 0, showing = new AbortController();
  if (!params.photo) photo = null;
  page.signal.addEventListener("abort", () => showing.abort());

  async function search(values) {
    showing.abort();
    const { signal } = (showing = new AbortController());
    history.replaceState(null, "", `#/search?${query({ ...values, like, photo: photo && 1 })}`);
    const { period, ...asked } = values;
    Object.assign(asked, { like, pick, since: asked.since || ago(period), limit: 24 });
    const body = new FormData();
    if (photo) body.append("image", photo);
    const fetchPage = (cursor) => call("POST", `api/search?${query({ ...asked, cursor })}`, photo ? body : undefined);
    const first = await fetchPage(0);
    if (signal.aborted) return;

    const [matches, misses, more] = [h(".fields.hits"), h(".fields.hits"), h(".row")];
    const missTitle = h("h2", { hidden: true }, "Near misses");
    function add({ items, next }) {
      for (const hit of items) (hit.match ? matches : misses).append(hitCard(hit, asked.filter, photo || like, signal));
      missTitle.hidden = !misses.children.length;
      put(more, next && button("Show more", async () => add(await fetchPage(next))));
    }
    add(first);
    const people = first.photo_people ?? [];
    const none = !matches.children.length && h("p.soft", "Nobody fits all of that.");
    put(results, h(".row", h("h1.grow", "Matches"), alertButton(asked, people[pick])), subject(people), none, matches, missTitle, misses, more);
  }

  const submit = () => panel.requestSubmit();

  function subject(people) {
    if (!like && !photo) return null;
    const picture = (jpeg, index) => h("button", { "aria-pressed": String(index === pick), onclick: () => ((pick = index), submit()) },
      h("img.crop", { src: `data:image/jpeg;base64,${jpeg}`, alt: `Person ${index + 1} of the photo` }));
    const clear = button("Remove", () => ((like = photo = null), (upload.value = ""), submit()));
    return h(".card.row", "People who look like", like ? [crop(like), personLink(like)] : people.map(picture), clear);
  }

  // Whoever fits may turn up anywhere, so the search's place and time are left out.
  function alertButton({ filter: when }, jpeg) {
    if (!may("operator") || !(when || jpeg || like)) return null;
    const rule = { when: when || undefined, photo: jpeg, person: Number(like) || undefined, cooldown: COOLDOWN };
    const name = [jpeg && "photo", like && `like person ${like}`, when].filter(Boolean).join(", ");
    return button("Alert me when someone fits", async () => toast(`Added the rule "${await addRule(name, rule)}".`), "primary");
  }

  const upload = h("input", { type: "file", accept: "image/*", onchange: () => (([photo, like, pick] = [upload.files[0], null, 0]), submit()) });
  const [common, others] = attributeControls(filter, submit);
  const zones = namesOf(cameras, "zones");
  const panel = form(search,
    common,
    h(".fields.narrow", { onchange: submit },
      choice("Camera", "camera", cameras.map((camera) => camera.name), params.camera),
      zones.length > 0 && choice("Zone", "zone", zones, params.zone),
      choice("Seen in the", "period", PERIODS, params.period, "whole time")),
    h("label", "Photo: a crop or a whole frame", upload),
    h("details", h("summary", "More attributes, and exact times"), h(".stack", others,
      field("From", "since", { type: "datetime-local", value: params.since }),
      field("Until", "until", { type: "datetime-local", value: params.until }))),
    h("label", "Filter", filter),
    h("button.primary", "Search"));
  setTimeout(submit);
  return h(".with-side.side-first", h(".card", panel), results);
}

// Buttons and menus that write the filter's text, and follow it when it is typed.
function attributeControls(filter, changed) {
  const terms = () => filter.value.split(/\s+/).filter(Boolean);
  const chosen = (name) => terms().find((term) => term.startsWith(`${name}=`))?.split("=")[1].split("|") ?? [];
  const followers = [];
  const follow = () => followers.forEach((update) => update());
  function choose(name, values) {
    const rest = terms().filter((term) => term.split(/!?=/)[0] !== name);
    filter.value = [...rest, ...(values.length ? [`${name}=${values.join("|")}`] : [])].join(" ");
    follow();
    changed();
  }
  function swatches([name, values]) {
    return h("fieldset", h("legend", spaced(name)), h(".swatches", values.map((value) => {
      const toggled = () => (chosen(name).includes(value) ? chosen(name).filter((one) => one !== value) : [...chosen(name), value]);
      const node = button([dot(value), value], () => choose(name, toggled()));
      followers.push(() => (node.ariaPressed = chosen(name).includes(value)));
      return node;
    })));
  }
  function menu([name, values]) {
    const node = choice(spaced(name), null, values);
    node.lastChild.onchange = ({ target }) => choose(name, target.value ? [target.value] : []);
    followers.push(() => (node.lastChild.value = chosen(name).join("|")));
    return node;
  }
  const all = Object.entries(site.attributes);
  const colors = all.filter(([name]) => name.endsWith("_color"));
  const menus = (common) => h(".fields.narrow", all.filter((one) => !colors.includes(one) && COMMON.includes(one[0]) === common).map(menu));
  const controls = [[colors.map(swatches), menus(true)], menus(false)];
  filter.addEventListener("input", follow);
  follow();
  return controls;
}

function hitCard(hit, filter, byLook, signal) {
  const asked = Object.keys(hit.attributes).filter((name) => (filter ? new RegExp(`(^|\\s)${name.replace(/\W/g, ".")}!?=`).test(filter) : name.endsWith("_color")));
  const score = byLook ? `likeness ${hit.score.toFixed(2)}` : filter && `fits ${percent(hit.score)}`;
  return h("article.card.hit", { style: own(hit.id) },
    h("a", { href: `#/person/${hit.id}`, tabindex: -1 }, crop(hit.id)),
    h(".stack",
      h(".row", h("b.grow", personLink(hit.id)), h("span.soft", score)),
      asked.map((name) => h("p", h("span.soft", `${spaced(name)} `), reading(name, hit.attributes[name]))),
      h("p.soft", `${hit.cameras.join(" → ")}, last at ${clock(hit.last_seen)}`),
      h(".row",
        may("operator") && button("Watch", () => watchPerson(hit.id)),
        h("a", { href: `#/search?like=${hit.id}` }, "More like this"),
        whereNow(hit.id, signal))));
}
