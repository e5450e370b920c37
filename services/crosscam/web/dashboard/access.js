// Tokens and the audit log.

import { call, get, list, part } from "./api.js";
import { button, choice, clock, field, form, h, put, section, table } from "./dom.js";

export async function accessPage({ params }) {
  const [tokens, issued] = [h("div"), h("div", { role: "status" })];

  async function showTokens() {
    const rows = (await list("tokens")).map(({ name, role, created }) => [name, role, clock(created), button("Revoke", () => revoke(name), "danger")]);
    put(tokens, table(["Name", "Role", "Made", ""], rows, "Only the owner's."));
  }

  async function revoke(name) {
    if (!confirm(`Revoke the token "${name}"?`)) return;
    await call("DELETE", `api/tokens/${part(name)}`);
    put(issued);
    await showTokens();
  }

  async function create(wanted) {
    const { name, token } = await call("POST", "api/tokens", wanted);
    put(issued, field(`The token of ${name}. Copy it now: it is not shown again.`, null, { value: token, readonly: true })).querySelector("input").select();
    await showTokens();
  }

  const [log] = await Promise.all([get("audit", { cursor: params.cursor }), showTokens()]);
  const fields = h(".fields", field("Name", "name", { required: true }), choice("Role", "role", ["viewer", "operator", "admin"], "viewer", null));
  return h(".stack", h("h1", "Access"),
    section("Tokens", tokens, form(create, fields, h("div", h("button", "Make a token"))), issued),
    section("Audit log",
      table(["Time", "Who", "Did", "What"], log.items.map((entry) => [clock(entry.time), entry.who, entry.action, entry.detail])),
      log.next && h("a", { href: `#/access?cursor=${log.next}` }, "Earlier")));
}
