// The share of Reddit's comments held of each day. The line breaks where there is no estimate.
import { axis, dayAxis, plot, spread } from "./charts.js";
import { color } from "./dom.js";

const element = document.getElementById("completeness-chart");
const data = JSON.parse(element.dataset.completeness);
const { days, places, shares } = data;
const most = Math.max(...shares);

plot(element, [{
  type: "scatter",
  mode: "lines+markers",
  y: spread(places, shares),
  text: spread(places, days),
  line: { color: color("bar"), width: 1.5 },
  marker: { size: days.length > 400 ? 2 : 5 },
  hovertemplate: "%{text}: %{y:.3p}<extra></extra>",
}], {
  xaxis: dayAxis(element, data),
  // A sample holds so little that it would lie on the axis of a scale up to 100%.
  yaxis: axis({ title: { text: "Share held", standoff: 10 }, range: [0, 1.05 * (most > 0.1 ? 1 : most)], tickformat: "~p", nticks: 6, fixedrange: true }),
});
