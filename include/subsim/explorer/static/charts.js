// What every chart shares.
import { color } from "./dom.js";

export function axis(more = {}) {
  return { gridcolor: color("line"), linecolor: color("line"), zeroline: false, separatethousands: true, ticklabelstandoff: 5, automargin: true, ...more };
}

export function plot(element, traces, layout, config = {}) {
  const font = { family: getComputedStyle(document.body).fontFamily, size: 12, color: color("muted") };
  const shared = {
    font,
    paper_bgcolor: color("card"),
    plot_bgcolor: color("card"),
    margin: { l: 8, r: 8, t: 8, b: 8 },
    hoverlabel: { bgcolor: color("card"), bordercolor: color("line"), font: { ...font, color: color("ink") } },
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
  };
  element.replaceChildren();
  element.classList.add("drawn");
  return Plotly.newPlot(element, traces, { ...shared, ...layout }, { displayModeBar: false, responsive: true, ...config });
}

// An axis for days at the places that the server gave them, with long gaps shortened.
export function dayAxis(element, { days, places }, more = {}) {
  const apart = (places.at(-1) * 110) / element.clientWidth;
  const ticks = [];
  places.forEach((place, at) => (!at || place - places[ticks.at(-1)] >= apart) && ticks.push(at));
  return axis({ tickvals: ticks.map((at) => places[at]), ticktext: ticks.map((at) => days[at]), ticks: "outside", tickangle: 0, showgrid: false, showline: true, ...more });
}

// Values by place, with null in the gaps, where a line must break.
export function spread(places, values) {
  const all = Array(places.at(-1) + 1).fill(null);
  places.forEach((place, at) => (all[place] = values[at]));
  return all;
}
