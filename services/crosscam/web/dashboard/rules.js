// The rules, and their editor.

import { call, list, may, namesOf, part } from "./api.js";
import { button, choice, field, form, h, put, section, table } from "./dom.js";

const CONDITIONS = ["when", "confidence", "cameras", "zones", "dwell", "line", "direction", "schedule", "after", "within", "person", "likeness", "cooldown"];
const SINKS = ["webhook", "mqtt", "stream"];

export async function rulesPage(page) {
  const [rules, cameras] = await Promise.all([list("rules"), list("cameras")]);
  const editor = h("div");
  const edit = (rule) => put(editor, ruleEditor(rule, rules, cameras, page.reload)).querySelector("input:enabled").focus();

  async function remove({ name }) {
    if (!confirm(`Delete the rule "${name}"?`)) return;
    await call("DELETE", `api/rules/${part(name)}`);
    page.reload();
  }

  const rows = rules.map((rule) => [
    h("b", rule.name),
    [CONDITIONS.filter((key) => rule[key] != null).map((key) => h("p", h("span.soft", `${key} `), [rule[key]].flat().join(", "))),
      rule.photo && h("img.crop", { src: `data:image/jpeg;base64,${rule.photo}`, alt: "The watched photo" }),
      h("p.problem", rule.problem)],
    [SINKS.filter((sink) => rule[sink]).map((sink) => h("p", rule[sink], sink === "webhook" && rule.signed && " (signed)")),
      rule.failing?.map((one) => h("p.problem", `${one.sink}: ${one.waiting} waiting (${one.problem})`))],
    may("operator") && h(".row", button("Edit", () => edit(rule)), button("Delete", () => remove(rule), "danger")),
  ]);
  return h(".stack",
    h(".row", h("h1.grow", "Rules"), may("operator") && button("New rule", () => edit({}), "primary")),
    editor,
    h(".card", table(["Name", "Conditions", "Also sent to", ""], rows, "No rules yet.")));
}

function ruleEditor(rule, rules, cameras, done) {
  const [names, zones] = [cameras.map((camera) => camera.name), namesOf(cameras, "zones")];
  const text = (label, key, placeholder) => field(label, key, { value: rule[key], placeholder });
  const number = (label, key, more) => field(label, key, { type: "number", min: 0, step: "any", value: rule[key], ...more });
  const known = (options, key) => [...new Set([...options, ...[rule[key] ?? []].flat()])];
  const menu = (label, key, options) => choice(label, key, known(options, key), rule[key]);
  const ticks = (label, key, options) => known(options, key).length > 0 && h("fieldset", h("legend", label), h(".row", known(options, key).map((value) =>
    h("label.row", h("input", { type: "checkbox", name: key, value, checked: rule[key]?.includes(value) ?? false }), value))));
  // An address is never shown whole, so an empty field keeps it.
  const address = (label, key, example) => h("div",
    field(label, key, { type: key === "secret" ? "password" : "text", placeholder: rule[key] ? `${rule[key]} (unchanged)` : example }),
    rule[key] && h("label.row", h("input", { type: "checkbox", name: `no-${key}` }), "remove"));

  async function save(values) {
    const name = rule.name ?? values.name;
    if (!rule.name && rules.some((one) => one.name === name)) throw new Error("There is already a rule of this name.");
    const body = Object.fromEntries(CONDITIONS.map((key) => [key, values[key] || null]));
    for (const key of ["cameras", "zones"]) body[key] = new FormData(editor).getAll(key);
    body.schedule = values.schedule.split(";").map((entry) => entry.trim()).filter(Boolean);
    for (const key of [...SINKS, "secret"]) if (values[key] || values[`no-${key}`]) body[key] = values[key] || null;
    if (body.webhook === null) body.secret = null;
    await call(rule.name ? "PATCH" : "PUT", `api/rules/${part(name)}`, body);
    done();
  }

  const editor = form(save,
    h(".fields",
      field("Name", "name", { value: rule.name, required: true, disabled: Boolean(rule.name) }),
      text("Attributes", "when", "upper_color=red backpack=yes"),
      number("Least confidence, 0.6 to 1", "confidence", { max: 1 }),
      number("Looks like person number", "person", { step: 1 }),
      number("Least likeness, 0 to 1", "likeness", { max: 1 })),
    ticks("Only on these cameras", "cameras", names),
    ticks("Only in these zones", "zones", zones),
    h(".fields",
      number("Stays at least, in seconds", "dwell"),
      menu("Crosses the line", "line", namesOf(cameras, "lines")),
      menu("Direction", "direction", ["in", "out"]),
      menu("After being seen at", "after", [...names, ...zones]),
      number("Within, in seconds", "within"),
      field("Schedule", "schedule", { value: rule.schedule?.join("; "), placeholder: "mon-fri 22:00-06:00; sat,sun" }),
      number("Cooldown, in seconds", "cooldown", { placeholder: "once for each person" })),
    may("admin") && h(".fields",
      address("Webhook", "webhook", "https://host/path"),
      address("Webhook's secret", "secret"),
      address("MQTT", "mqtt", "mqtt://host/topic"),
      address("Redis stream", "stream", "redis://host#key")),
    h(".row", h("button.primary", "Save"), button("Cancel", done)));
  return section(rule.name ? "Edit the rule" : "New rule", editor);
}
