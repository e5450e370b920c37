// Charts of distinct people, occupancy, dwell time and flows.

import { get, query } from "./api.js";
import { ago, choice, clock, h, length, PERIODS, section, svg, table } from "./dom.js";

const [WIDTH, HEIGHT, LEFT, BELOW] = [560, 190, 40, 24];
const title = ({ kind, place }) => (kind === "zone" ? `zone ${place}` : place);

export async function countsPage({ params }) {
  const period = params.period ?? "3600";
  const asked = { since: ago(period) };
  const counts = await get("counts", asked);
  const places = counts.places.map(title);
  const place = places.includes(params.place) ? params.place : places[0];
  const timeline = counts.timeline.filter((row) => title(row) === place);
  const download = (name) => h("a", { href: `api/counts/${name}.csv?${query(asked)}`, download: true }, `Download ${name}.csv`);
  const onchange = ({ currentTarget }) => (location.hash = `#/counts?${new URLSearchParams(new FormData(currentTarget))}`);
  const bars = (rows, label, key, shown = String) => {
    const most = Math.max(...rows.map((row) => row[key]), 1e-9);
    return rows.map((row) => h(".lane", label(row), h(".row", h(".track.grow", h("i", { style: { width: `${(100 * row[key]) / most}%` } })), shown(row[key]))));
  };
  const flows = counts.flows.toSorted((a, b) => b.moves - a.moves).slice(0, 30);
  return h(".stack",
    h(".row", h("h1.grow", `${counts.people} distinct ${counts.people === 1 ? "person" : "people"}`),
      h("form.row", { onchange }, choice("Period", "period", PERIODS, period, "whole time"), choice("Place", "place", places, place, null))),
    counts.people > 0 && h(".fields", { style: { "--width": "max(420px, 34%)" } },
      section(`Distinct people on ${place}, each ${length(counts.step)}`, columns(timeline, "people", counts.step), download("timeline")),
      section(`Occupancy of ${place}: people at once`, columns(timeline, "occupancy", counts.step)),
      section("Distinct people", bars(counts.places, title, "people"), download("places")),
      section("Median dwell time", bars(counts.places, title, "median_dwell", length)),
      section("Flows from camera to camera", bars(flows, (row) => `${row.source} → ${row.target}`, "moves"), download("flows")),
      section("Time between cameras", table(["From", "To", "People", "Median"], flows.map((row) => [row.source, row.target, row.people, length(row.median_seconds)])))));
}

function columns(rows, key, step) {
  const [start, end] = [rows[0].time, rows.at(-1).time + step];
  const top = Math.ceil(Math.max(...rows.map((row) => row[key]))) || 1;
  const x = (time) => LEFT + ((WIDTH - LEFT) * (time - start)) / (end - start);
  const y = (value) => 8 + (HEIGHT - BELOW - 8) * (1 - value / top);
  const level = (value) => [
    svg("line", { x1: LEFT, x2: WIDTH, y1: y(value), y2: y(value) }),
    svg("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, value),
  ];
  const column = (row) => svg("rect", { x: x(row.time), y: y(row[key]), width: 0.85 * (x(start + step) - LEFT), height: y(0) - y(row[key]) },
    svg("title", `${clock(row.time)}: ${row[key]}`));
  return svg("svg", { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${key} over time, at most ${top}` },
    [0, top].map(level), rows.map(column),
    svg("text", { x: LEFT, y: HEIGHT - 5 }, clock(start)), svg("text", { x: WIDTH, y: HEIGHT - 5, "text-anchor": "end" }, clock(end)));
}
