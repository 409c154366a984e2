// The weekly chart of a subreddit (comments over mean similarity) or of a pair (similarity).
import { axis, color, load, plot, say } from "./charts.js";

const element = document.getElementById("weekly-chart");

function lines(data, yaxis) {
  const few = Object.values(data.lines).every((y) => y.filter((value) => value !== null).length <= 60);
  return Object.entries(data.lines).map(([measure, y]) => ({
    name: data.titles[measure],
    x: data.weeks,
    y,
    yaxis,
    mode: "lines+markers",
    line: { color: color(measure), width: few ? 2 : 1.25 },
    marker: {
      size: few ? 6 : 3.5,
      color: data.partial.map((partial) => color(partial ? "card" : measure)),
      line: { color: color(measure), width: few ? 1.5 : 1 },
    },
    text: data.partial.map((partial) => (partial ? " (partial week)" : "")),
    hovertemplate: "%{y:.3f}%{text}",
  }));
}

function bars(data) {
  return {
    type: "bar",
    name: "Comments",
    x: data.weeks,
    y: data.n_comments,
    showlegend: false,
    marker: { color: data.partial.map((partial) => color(partial ? "pale" : "bar")) },
    hovertext: data.partial.map((partial) => (partial ? " (partial week)" : "")),
    hovertemplate: "%{y:,}%{hovertext}",
  };
}

const valueAxis = (text, more) => axis({ title: { text, standoff: 10 }, rangemode: "tozero", fixedrange: true, nticks: 5, ...more });

load(element, (data) => {
  const layout = {
    hovermode: "x unified",
    showlegend: true,
    legend: { orientation: "h", x: 0.5, xanchor: "center", yref: "container", y: 0, yanchor: "bottom" },
    margin: { l: 8, r: 8, t: 8, b: 80 },
    // On a touch screen a drag must scroll the page.
    dragmode: matchMedia("(hover: none) and (pointer: coarse)").matches ? false : "zoom",
    xaxis: axis({ type: "date", showgrid: false, showline: true, hoverformat: "Week of %Y-%m-%d" }),
  };
  // Left to itself, a short date axis ticks on Sundays, or by the hour.
  if (data.weeks.length <= 30) {
    const step = Math.ceil((data.weeks.length * 90) / element.clientWidth);
    Object.assign(layout.xaxis, { tickvals: data.weeks.filter((_, at) => at % step === 0), tickformat: "%-d %b\n%Y" });
  }
  const measured = Object.keys(data.lines).length > 0;
  if (element.dataset.kind === "pair") {
    if (!measured) return say(element, "In no week was either among the other’s neighbours.");
    return plot(element, lines(data, "y"), { ...layout, yaxis: valueAxis("Similarity") });
  }
  if (!data.weeks.length) return say(element, "It was too small in every single week to enter the weekly series.");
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
