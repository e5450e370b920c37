// People seen from above, for the cameras that have a ground plane.

import { every, own, put, section, svg } from "./dom.js";
import { on } from "./events.js";

const [SIDE, MARGIN, TRAIL, REMEMBERED] = [300, 20, 12, 2000];

export function floorMap(cameras, signal) {
  const grounds = new Map(cameras.filter((camera) => camera.ground).map((camera) => [camera.name, camera.ground]));
  if (!grounds.size) return null;
  const chart = svg("svg", { class: "chart", viewBox: `0 0 ${SIDE} ${SIDE}`, role: "img", "aria-label": "Floor map" });
  const feet = new Map();
  let trails = new Map(), trodden = [];

  on("frame", signal, ({ camera, boxes, size }) => {
    if (!grounds.has(camera)) return;
    const standing = boxes.filter(({ person, box }) => person && box[3] < 0.985 * size[1]);
    feet.set(camera, { at: Date.now(), points: standing.map(({ person, box }) => [person, onFloor(grounds.get(camera), box)]) });
  });

  every(0.3, signal, () => {
    const fresh = [...feet.values()].filter(({ at }) => Date.now() - at < 1500).flatMap(({ points }) => points);
    trails = new Map([...new Set(fresh.map(([person]) => person))].map((person) => {
      const points = fresh.filter(([id]) => id === person).map(([, point]) => point);
      const mean = [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
      return [person, [...(trails.get(person) ?? []), mean].slice(-TRAIL)];
    }));
    trodden = [...trodden, ...[...trails.values()].map((trail) => trail.at(-1))].slice(-REMEMBERED);
    if (!trodden.length) return;
    // The plane has no edges and any unit, so the map shows where nearly all have walked.
    const ranges = [0, 1].map((axis) => {
      const sorted = trodden.map((point) => point[axis]).sort((a, b) => a - b);
      return [0.01, 0.99].map((share) => sorted[Math.floor(share * sorted.length)]);
    });
    const extent = Math.max(...ranges.map(([low, high]) => high - low)) || 1;
    const place = (point) => point.map((value, axis) => SIDE / 2 + ((value - (ranges[axis][0] + ranges[axis][1]) / 2) / extent) * (SIDE - 2 * MARGIN));
    put(chart, [...trails].map(([person, trail]) => {
      const [x, y] = place(trail.at(-1));
      const marks = [svg("polyline", { points: trail.map(place) }), svg("circle", { cx: x, cy: y, r: 6 })];
      return svg("g", { style: own(person) }, marks, svg("text", { x: x + 9, y: y + 4 }, person));
    }));
  });
  return section("Floor", chart);
}

function onFloor(matrix, [left, , right, bottom]) {
  const [x, y, scale] = matrix.map(([a, b, c]) => (a * (left + right)) / 2 + b * bottom + c);
  return [x / scale, y / scale];
}
