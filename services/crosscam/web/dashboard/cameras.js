// The cameras, the map of their links, and drawing on their pictures.

import { call, list, may, part } from "./api.js";
import { button, choice, every, field, form, h, put, section, svg, table } from "./dom.js";
import { on } from "./events.js";
import { linkMap } from "./links.js";
import { health, Screen, WIDTH } from "./screen.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const path = (name) => `api/cameras/${part(name)}`;

export async function camerasPage(page) {
  const [cameras, links] = await Promise.all([list("cameras"), list("links")]);
  const states = new Map(cameras.map((camera) => [camera.name, h("span", health(camera))]));
  every(2, page.signal, async () => (await list("cameras")).forEach((camera) => put(states.get(camera.name), health(camera))));

  async function add({ name, source }) {
    if (states.has(name)) throw new Error("There is already a camera of this name.");
    await call("PUT", path(name), { source });
    page.reload();
  }

  const rows = cameras.map((camera) => [
    h("a", { href: `#/camera/${part(camera.name)}` }, camera.name),
    states.get(camera.name), camera.source, camera.frames, camera.dropped, camera.reconnects,
    [...Object.keys(camera.zones), ...Object.keys(camera.lines)].join(", "),
  ]);
  const fields = h(".fields", field("Name", "name", { required: true }), field("Address", "source", { required: true, placeholder: "rtsp://user:password@host/stream" }));
  return h(".stack",
    h("h1", "Cameras"),
    h(".card", table(["Name", "Health", "Source", "Frames", "Dropped", "Reconnects", "Zones and lines"], rows)),
    may("admin") && section("Add a camera", form(add, fields, h("div", h("button", "Add")))),
    linkMap(cameras, links));
}

export async function cameraPage(page, name) {
  const camera = (await list("cameras")).find((one) => one.name === name);
  if (!camera) throw new Error("There is no such camera.");
  const screen = new Screen(camera);
  on("frame", page.signal, (frame) => frame.camera === name && screen.show(frame));
  page.watch([name]);
  const change = (body) => call("PATCH", path(name), body).then(page.reload);

  async function remove() {
    if (!confirm(`Delete the camera "${name}"?`)) return;
    await call("DELETE", path(name));
    location.hash = "#/cameras";
  }

  const named = ["zones", "lines"].flatMap((kind) => Object.keys(camera[kind]).map((label) => {
    const rest = Object.fromEntries(Object.entries(camera[kind]).filter(([key]) => key !== label));
    return [kind.slice(0, -1), label, may("operator") && button("Delete", () => change({ [kind]: rest }), "danger")];
  }));
  const masks = camera.masks.map((_, index) => ["mask", index + 1,
    may("admin") && button("Delete", () => change({ masks: camera.masks.toSpliced(index, 1) }), "danger")]);
  const address = form(change, field("New address", "source", { required: true, placeholder: camera.source }), h(".row", h("button", "Change"), button("Delete the camera", remove, "danger")));
  return h(".stack", h(".row", h("h1", name), health(camera)), h(".with-side", screen.node, h(".stack",
    may("operator") && section("Draw", drawingForm(camera, screen, change)),
    section("Drawn", table(["Kind", "Name", ""], [...named, ...masks])),
    may("admin") && section("Source", address))));
}

function drawingForm(camera, screen, change) {
  let points = [], cursor = [0.5, 0.5];
  const kind = () => editor.elements.kind.value;
  const within = (point) => point.map((share) => Math.round(1000 * Math.min(Math.max(share, 0), 1)) / 1000);

  function draw() {
    const at = ([x, y]) => [x * WIDTH, y * screen.height];
    const mark = (point, r) => svg("circle", { cx: at(point)[0], cy: at(point)[1], r });
    const outline = svg(kind() === "line" ? "polyline" : "polygon", { class: "draft", points: points.map(at) });
    screen.draw(outline, points.map((point) => mark(point, 7)), document.activeElement === screen.node && mark(cursor, 4));
  }
  function add(point) {
    points = [...points, (cursor = within(point))].slice(kind() === "line" ? -2 : 0);
    draw();
  }
  const undo = () => (points.pop(), draw());

  Object.assign(screen.node, { tabIndex: 0, role: "application", ariaLabel: "The picture to draw on", onfocus: draw });
  screen.node.classList.add("drawing");
  screen.node.onclick = (event) => {
    const { left, top, width, height } = screen.node.getBoundingClientRect();
    add([(event.clientX - left) / width, (event.clientY - top) / height]);
  };
  screen.node.onkeydown = (event) => {
    if (ARROWS[event.key]) cursor = within(cursor.map((share, axis) => share + ARROWS[event.key][axis] * (event.shiftKey ? 0.005 : 0.05)));
    else if (event.key === "Enter" || event.key === " ") add(cursor);
    else if (event.key === "Backspace") undo();
    else return;
    event.preventDefault();
    draw();
  };

  function save({ label }) {
    const needed = kind() === "line" ? 2 : 3;
    if (points.length < needed) throw new Error(`Mark at least ${needed} points on the picture.`);
    if (kind() === "mask") return change({ masks: [...camera.masks, points] });
    if (!label.trim()) throw new Error("Give it a name.");
    return change({ [`${kind()}s`]: { ...camera[`${kind()}s`], [label.trim()]: kind() === "line" ? points.slice(-2) : points } });
  }

  const editor = form(save,
    h("p.soft", "Click the corners, where people's feet are. Or use the arrow keys and Enter on the picture."),
    h(".fields.narrow", { onchange: draw }, choice("Kind", "kind", ["zone", "line", ...(may("admin") ? ["mask"] : [])], "zone", null), field("Name", "label")),
    h(".row", h("button.primary", "Save"), button("Undo a point", undo)));
  return editor;
}
