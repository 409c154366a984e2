// The weekly chart of a subreddit (comments over mean similarity) or of a pair (similarity).
import { axis, dayAxis, plot, spread } from "./charts.js";
import { color, load, make, say } from "./dom.js";

const element = document.getElementById("weekly-chart");
const weekNames = (data) => data.days.map((day, at) => `week of ${day}${data.partial[at] ? ", partial" : ""}`);

function lines(data, yaxis) {
  const few = Object.values(data.lines).every((y) => y.filter((value) => value !== null).length <= 70);
  return Object.entries(data.lines).map(([measure, y]) => ({
    name: data.titles[measure],
    y: spread(data.places, y),
    yaxis,
    mode: "lines+markers",
    line: { color: color(measure), width: few ? 2 : 1.25 },
    marker: {
      size: few ? 6 : 3.5,
      color: spread(data.places, data.partial).map((partial) => color(partial ? "card" : measure)),
      line: { color: color(measure), width: few ? 1.5 : 1 },
    },
    text: spread(data.places, weekNames(data)),
    hovertemplate: "%{y:.3f} in the %{text}",
  }));
}

function bars(data) {
  return {
    type: "bar",
    name: "Comments",
    x: data.places,
    y: data.n_comments,
    width: 0.8,
    showlegend: false,
    marker: { color: data.partial.map((partial) => color(partial ? "pale" : "bar")) },
    hovertext: weekNames(data),
    hovertemplate: "%{y:,} in the %{hovertext}",
  };
}

const valueAxis = (text, more) => axis({ title: { text, standoff: 10 }, rangemode: "tozero", fixedrange: true, nticks: 5, ...more });

load(element, (data) => {
  const isPair = element.dataset.kind === "pair";
  const measured = Object.keys(data.lines).length > 0;
  if (isPair ? !measured : !data.days.length) return say(element, data.note);
  const note = `${data.note} ${data.is_shortened ? "Long gaps between weeks are shortened." : ""}`.trim();
  if (note) element.after(make("p", { className: "note" }, note));
  const spare = Math.max(1, (8 - data.places.at(-1)) / 2);
  const layout = {
    hovermode: "x unified",
    showlegend: true,
    legend: { orientation: "h", x: 0.5, xanchor: "center", yref: "container", y: 0, yanchor: "bottom" },
    margin: { l: 8, r: 8, t: 8, b: 70 },
    // On a touch screen a drag must scroll the page.
    dragmode: matchMedia("(hover: none) and (pointer: coarse)").matches ? false : "zoom",
    xaxis: dayAxis(element, data, { range: [-spare, data.places.at(-1) + spare], unifiedhovertitle: { text: " " } }),
  };
  if (isPair) return plot(element, lines(data, "y"), { ...layout, yaxis: valueAxis("Similarity") });
  if (!measured) return plot(element, [bars(data)], { ...layout, yaxis: valueAxis("Comments") });
  element.classList.add("tall");
  return plot(element, [bars(data), ...lines(data, "y2")], {
    ...layout,
    hoversubplots: "axis",
    xaxis: { ...layout.xaxis, anchor: "y2" },
    yaxis: valueAxis("Comments", { domain: [0.54, 1] }),
    yaxis2: valueAxis("Mean similarity", { domain: [0, 0.46] }),
  });
});
