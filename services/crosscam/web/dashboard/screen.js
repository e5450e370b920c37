// A camera's picture, with its people and what is drawn on it.

import { h, own, put, svg } from "./dom.js";

export const WIDTH = 1000;

export function shapes(camera, height) {
  const at = (points) => points.map(([x, y]) => [x * WIDTH, y * height]);
  const label = (text, points) => {
    const mean = (axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length;
    return svg("text", { x: mean(0), y: mean(1) }, text);
  };
  function line([name, ends]) {
    const [[x0, y0], [x1, y1]] = at(ends);
    const reach = Math.max(WIDTH, height) / 22 / Math.hypot(x1 - x0, y1 - y0);
    const middle = [(x0 + x1) / 2, (y0 + y1) / 2];
    const inward = (times) => [middle[0] - times * reach * (y1 - y0), middle[1] + times * reach * (x1 - x0)];
    const strokes = [at(ends), [middle, inward(1)]].map((points) => svg("polyline", { points }));
    return [strokes, label("in", [inward(1.5)]), label(name, [inward(-0.9)])];
  }
  return [
    camera.masks.map((corners) => svg("polygon", { class: "mask", points: at(corners) })),
    Object.entries(camera.zones).map(([name, corners]) => [svg("polygon", { points: at(corners) }), label(name, at(corners))]),
    Object.entries(camera.lines).map(line),
  ];
}

export class Screen {
  #boxes = new Map();
  #choose;

  constructor(camera, choose) {
    this.camera = camera;
    this.#choose = choose;
    this.image = h("img", { alt: `Camera ${camera.name}` });
    this.drawing = svg("svg");
    this.node = h(".screen", this.image, this.drawing);
    this.#resize(WIDTH * 9 / 16);
  }

  draw(...extra) {
    put(this.drawing, shapes(this.camera, this.height), extra);
  }

  show({ size: [width, height], jpeg, boxes }, followed) {
    if (jpeg) this.image.src = `data:image/jpeg;base64,${jpeg}`;
    if (this.height !== WIDTH * height / width) this.#resize(WIDTH * height / width);
    // A person's button lives on from frame to frame, or it could be neither clicked nor focused.
    const shown = new Map();
    for (const { tracklet, person, box: [left, top, right, bottom] } of this.#choose ? boxes : []) {
      const key = person && !shown.has(person) ? person : `tracklet ${tracklet}`;
      const node = this.#boxes.get(key) ?? this.node.appendChild(this.#box(person));
      const shares = { left: left / width, top: top / height, width: (right - left) / width, height: (bottom - top) / height };
      for (const [name, share] of Object.entries(shares)) node.style[name] = `${100 * share}%`;
      node.ariaPressed = Boolean(person) && person === followed;
      shown.set(key, node);
    }
    for (const [key, node] of this.#boxes) if (!shown.has(key)) node.remove();
    this.#boxes = shown;
  }

  clear() {
    this.image.removeAttribute("src");
    for (const node of this.#boxes.values()) node.remove();
    this.#boxes.clear();
  }

  #box(person) {
    const about = { style: own(person), disabled: !person, "aria-label": person ? `Follow person ${person}` : "Someone new" };
    return h("button.box", { ...about, onclick: () => this.#choose(person) }, person && h("span", person));
  }

  #resize(height) {
    this.height = height;
    this.node.style.setProperty("--shape", WIDTH / height);
    this.drawing.setAttribute("viewBox", `0 0 ${WIDTH} ${height}`);
    this.drawing.setAttribute("font-size", Math.max(WIDTH, 1.2 * height) / 40);
    this.draw();
  }
}

export function health(camera) {
  const note = camera.state === "online" ? camera.lag > 1 && `${camera.lag.toFixed(1)} s behind` : camera.problem;
  return [h(`span.badge.${camera.state}`, camera.state), note && h("span.soft", ` ${note}`)];
}
