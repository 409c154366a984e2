// The map. Labels name clusters from afar and subreddits up close, as many as fit.
import { asText, color, load, plot } from "./charts.js";

const PALETTE = [
  "#1b9e9b", "#e8742f", "#7a62c9", "#d9487c", "#3f86d6", "#5fa83c", "#d4a017", "#b5533c",
  "#2f6f73", "#b364c7", "#8c9a2b", "#e2574c", "#4bb4d6", "#9a7148", "#5661b3", "#e58bb0",
];
const NAMED_POINTS = 350; // with no more than these in view, labels name subreddits
const MOST_LABELS = 70;

const element = document.getElementById("map");
const hue = (cluster) => (cluster === null ? "#9aa5ad" : PALETTE[cluster % PALETTE.length]);
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

// A view of those points with a margin, at the same scale both ways.
function frame(points, margin = 1.15, least = 1e-3) {
  const ends = ["x", "y"].map((key) => {
    const values = points.map((point) => point[key]).sort((a, b) => a - b);
    return [values[0], values.at(-1)];
  });
  const sides = [element.clientWidth, element.clientHeight];
  const scale = Math.max(...ends.map(([low, high], at) => (Math.max(high - low, least) * margin) / sides[at]));
  return ends.map(([low, high], at) => [-1, 1].map((side) => (low + high + side * scale * sides[at]) / 2));
}

function labels(candidates, [[left, right], [bottom, top]]) {
  const [width, height] = [element.clientWidth, element.clientHeight];
  const buttons = [16, 40].map((down) => ({ across: width - 85, up: height - down, half: 80 }));
  const placed = [];
  for (const label of candidates) {
    const at = ((label.x - left) / (right - left)) * width;
    const up = ((label.y - bottom) / (top - bottom)) * height + label.lift;
    const half = label.text.length * 3.4 + 8;
    const across = Math.min(Math.max(at, half), width - half);
    const inside = at > 0 && at < width && up > 10 && up < height - 10;
    const clear = (other) => Math.abs(other.across - across) > other.half + half || Math.abs(other.up - up) > 24;
    if (inside && buttons.every(clear) && placed.every(clear)) placed.push({ ...label, across, up, half });
    if (placed.length === MOST_LABELS) break;
  }
  return placed.map(({ text, across, up, kind }) => {
    const label = Object.assign(document.createElement("span"), { textContent: text, className: kind });
    label.style.translate = `calc(${Math.round(across)}px - 50%) calc(${Math.round(height - up)}px - 50%)`;
    return label;
  });
}

load(element, async (data) => {
  // Largest first, which is also the order in which labels claim their room.
  const points = data.names.map((name, at) => {
    const [x, y] = data.places[at];
    return { name, x, y, size: data.n_comments[at], cluster: data.clusters[at] };
  });
  const members = Map.groupBy(points, (point) => point.cluster);
  const clusterLabels = [...members]
    .filter(([cluster]) => cluster in data.labels)
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([cluster, own]) => ({
      text: data.labels[cluster].split(", ").slice(0, 2).join(", "),
      x: median(own.map((point) => point.x)),
      y: median(own.map((point) => point.y)),
      lift: 0,
      kind: "strong",
    }));
  const focus = points.find((point) => point.name === element.dataset.focus);
  const chosen = element.dataset.cluster === "" ? undefined : members.get(Number(element.dataset.cluster));
  const nameLabel = (point) => ({ ...point, text: `r/${point.name}`, lift: 15, kind: point === focus ? "strong" : "" });

  const whole = frame(points);
  const extent = whole[1][1] - whole[1][0];
  let view = whole;
  if (focus) view = frame([focus], 1, extent * Math.min(1, Math.sqrt(60 / points.length)));
  else if (chosen) view = frame(chosen, 1.4, extent / 12);

  function annotate() {
    const [[left, right], [bottom, top]] = view;
    const seen = points.filter(({ x, y }) => x > left && x < right && y > bottom && y < top);
    const close = seen.length <= NAMED_POINTS || !clusterLabels.length;
    const afar = seen.length > NAMED_POINTS || seen.length === points.length;
    const first = [...(focus ? [nameLabel(focus)] : []), ...(afar ? clusterLabels : [])];
    const own = new Set(chosen);
    const named = close ? seen.toSorted((a, b) => own.has(b) - own.has(a)) : [];
    return labels([...first, ...named.map(nameLabel)], view);
  }

  const base = points.length > 3000 ? 3 : points.length > 300 ? 4.5 : 8;
  const grown = () => Math.min(2.2, (extent / (view[1][1] - view[1][0])) ** 0.4);
  const sizes = () => points.map((point) => Math.max(0.8, grown()) * (base + 12 * (point.size / points[0].size) ** 0.4));
  const faded = (point) => (chosen && point.cluster !== chosen[0].cluster ? 0.25 : 0.8);
  const webgl = document.createElement("canvas").getContext("webgl") !== null;
  const traces = [
    {
      type: webgl ? "scattergl" : "scatter",
      mode: "markers",
      x: points.map((point) => point.x),
      y: points.map((point) => point.y),
      text: points.map(({ name, size, cluster }) =>
        [`<b>r/${asText(name)}</b>`, `${size.toLocaleString("en")} comments`, asText(data.labels[cluster] ?? "")].join("<br>"),
      ),
      hoverinfo: "text",
      marker: { color: points.map((point) => hue(point.cluster)), size: sizes(), opacity: points.map(faded), line: { width: 0 } },
    },
  ];
  if (focus) {
    const marker = { symbol: "circle-open", size: 18, color: color("ink"), line: { width: 2 } };
    traces.push({ x: [focus.x], y: [focus.y], mode: "markers", hoverinfo: "skip", marker });
  }
  await plot(
    element,
    traces,
    {
      margin: { l: 0, r: 0, t: 0, b: 0 },
      dragmode: "pan",
      hovermode: "closest",
      showlegend: false,
      xaxis: { visible: false, range: [...view[0]] },
      yaxis: { visible: false, range: [...view[1]] },
    },
    { scrollZoom: true, doubleClick: false },
  );

  // Labels are plain elements, since the library's annotations are too slow to follow a drag.
  const overlay = element.appendChild(Object.assign(document.createElement("div"), { className: "labels" }));
  overlay.replaceChildren(...annotate());
  element.on("plotly_relayouting", (change) => {
    view = ["xaxis", "yaxis"].map((axis, at) => [0, 1].map((end) => change[`${axis}.range[${end}]`] ?? view[at][end]));
    overlay.replaceChildren(...annotate());
  });
  let drawnAt = grown();
  element.on("plotly_relayout", () => {
    view = [[...element.layout.xaxis.range], [...element.layout.yaxis.range]];
    overlay.replaceChildren(...annotate());
    // Resizing the points sends them all to the graphics card again, so it waits for a real change.
    if (Math.abs(Math.log(grown() / drawnAt)) > 0.2) {
      drawnAt = grown();
      Plotly.restyle(element, { "marker.size": [sizes()] }, 0);
    }
  });
  element.on("plotly_click", ({ points: [clicked] }) => {
    const name = encodeURIComponent(points[clicked.pointIndex].name);
    location.assign(element.dataset.page.replace("/r/NAME", () => `/r/${name}`));
  });

  const MOVES = {
    "+": [0, 0, 0.6], "=": [0, 0, 0.6], "-": [0, 0, 1 / 0.6],
    ArrowLeft: [-0.2, 0, 1], ArrowRight: [0.2, 0, 1], ArrowUp: [0, 0.2, 1], ArrowDown: [0, -0.2, 1],
  };
  function press(key) {
    const moved = ([low, high], at) =>
      [-1, 1].map((side) => (low + high) / 2 + (high - low) * (MOVES[key][at] + (side * MOVES[key][2]) / 2));
    const [across, up] = key === "0" ? frame(points) : view.map(moved);
    Plotly.relayout(element, { "xaxis.range": across, "yaxis.range": up });
  }
  element.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in MOVES || event.key === "0")) return;
    event.preventDefault();
    press(event.key);
  });
  for (const button of document.querySelectorAll(".zoom button")) button.addEventListener("click", () => press(button.dataset.key));
});

for (const dot of document.querySelectorAll(".dot")) dot.style.background = hue(Number(dot.dataset.cluster));
