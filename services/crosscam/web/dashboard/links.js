// The learned map: which cameras overlap, and which lead to which.

import { h, section, svg, table } from "./dom.js";

const WIDTH = 640;

export function linkMap(cameras, links) {
  const linked = cameras.map((camera) => camera.name).filter((name) => links.some((link) => [link.source, link.target].includes(name)));
  const height = linked.length > 2 ? 300 : 70;
  const places = new Map(linked.map((name, index) => {
    const angle = Math.PI * (1 + (2 * index) / linked.length);
    return [name, [WIDTH / 2 + 0.38 * WIDTH * Math.cos(angle), height / 2 + 0.36 * height * Math.sin(angle)]];
  }));
  const most = Math.max(1, ...links.map((link) => link.passages));
  const lines = links.map(({ source, target, passages, overlap }) => {
    const [[x1, y1], [x2, y2]] = [places.get(source), places.get(target)];
    const kind = { true: "overlap", false: "", null: "unsure" }[overlap];
    return svg("line", { x1, y1, x2, y2, class: `link ${kind}`, "stroke-width": 1.5 + (4 * passages) / most });
  });
  const nodes = [...places].map(([name, [x, y]]) => [svg("circle", { cx: x, cy: y, r: 9 }), svg("text", { x, y: y - 16, "text-anchor": "middle" }, name)]);
  const rows = links.toSorted((a, b) => b.passages - a.passages).slice(0, 200).map((link) => [
    link.source + (link.exit ? ` (${link.exit})` : ""),
    link.target + (link.entrance ? ` (${link.entrance})` : ""),
    link.passages,
    link.seconds ? `${[...new Set(link.seconds)].join(" to ")} s` : "",
    { true: "yes", false: "no", null: "not known yet" }[link.overlap] + (link.given ? " (site file)" : ""),
  ]);
  return section("How the cameras are linked",
    links.length > 0 && svg("svg", { class: "chart", viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": "Map of the links" }, lines, nodes),
    links.length > 0 && h("p.soft", "Green: they overlap. Blue: people walk from one to the other. Dotted: not known yet."),
    table(["From", "To", "Passages", "Usually takes", "Overlap"], rows, "Nothing is learned yet. It needs people who pass from camera to camera."));
}
