// Comments by month. A month that the release lacks, or a long run of them, is a band of full height.
import { axis, plot } from "./charts.js";
import { color } from "./dom.js";

const element = document.getElementById("coverage-chart");
const { months, n_comments, complete } = JSON.parse(element.dataset.coverage);

function trace(name, belongs, style) {
  const own = months.map((_, at) => at).filter(belongs);
  const x = own.map((at) => months[at]);
  return { type: "bar", name, x, y: own.map((at) => n_comments[at]), hovertemplate: "%{x}: %{y:,} comments", ...style };
}

const top = 1.05 * Math.max(...n_comments);
const traces = [
  trace("Complete", (at) => complete[at], { marker: { color: color("bar") } }),
  trace("Partial", (at) => !complete[at] && n_comments[at], { marker: { color: color("pale") } }),
  trace("Missing", (at) => !complete[at] && !n_comments[at], {
    y: months.map(() => top),
    width: 1,
    hovertemplate: "%{x}",
    marker: { color: color("bad-wash"), line: { width: 0 } },
  }),
];
const fits = Math.max(2, Math.floor(element.clientWidth / 90));
const step = [1, 2, 3, 6, 12, 24, 48].find((each) => months.length / each <= fits) ?? 96;
const ticks = months.filter((_, at) => at % step === 0);
plot(element, traces.filter((each) => each.x.length), {
  barmode: "overlay",
  bargap: months.length < 6 ? 0.6 : 0.2,
  showlegend: true,
  xaxis: axis({ type: "category", categoryarray: months, range: [-0.5, months.length - 0.5], tickvals: ticks, ticktext: ticks.map((label) => label.replace(" to ", " to<br>")), tickangle: 0, showgrid: false, showline: true, fixedrange: true }),
  yaxis: axis({ title: { text: "Comments", standoff: 10 }, range: [0, top], nticks: 5, fixedrange: true }),
});
