// The map: moving about it, and choosing things on it. The address holds both, as ?focus=NAME#x/y/span.
import { counted, filled, load, make } from "./dom.js";
import { painter, radius } from "./map-canvas.js";
import { labeller, place, wantedLabels } from "./map-labels.js";
import { GROUPS, core, readMap } from "./map-model.js";
import { panels } from "./map-panel.js";

const KINDS = ["focus", ...GROUPS];
const DEEPEST = 400; // times the zoom of the whole map
const REACH = 12; // pixels within which a press finds a dot
const FLIGHT = matchMedia("(prefers-reduced-motion: reduce)").matches ? 0 : 500; // ms
const ZOOMS = { "+": 1.7, "=": 1.7, "-": 1 / 1.7 };
const PANS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

const element = document.getElementById("map");
const panel = document.getElementById("panel");
const buttons = document.querySelector(".zoom");
const sides = () => [element.clientWidth, element.clientHeight];
const centred = (x, y, k) => d3.zoomIdentity.translate(...sides().map((side) => side / 2)).scale(k).translate(-x, -y);

function framing(points, margin = 30) {
  const [across, down] = ["x", "y"].map((key) => d3.extent(points, (point) => point[key]));
  const k = d3.min([across, down], ([low, high], at) => (sides()[at] - 2 * margin) / Math.max(high - low, 0.02));
  return centred(d3.mean(across), d3.mean(down), k);
}

function addressOf(thing, from = location) {
  const address = new URL(from);
  for (const kind of KINDS) address.searchParams.delete(kind);
  if (thing) address.searchParams.set(thing.kind, thing.id);
  address.hash = "";
  return address;
}

load(element, (data) => {
  const map = readMap(data);
  const [canvas, layer, tip] = [make("canvas"), make("div", { className: "labels" }), make("div", { className: "tip", hidden: true })];
  element.replaceChildren(canvas, layer, tip);
  const zoom = d3.zoom().clickDistance(4);
  const surface = d3.select(element);
  const tree = d3.quadtree(map.points, (point) => point.x, (point) => point.y);
  const mainland = core(map.points, 0.995);
  let view = framing(mainland);
  let whole = view.k; // the zoom that shows all of it
  let lastSides = sides();
  let chosen;
  let marked = []; // its members, or its neighbours
  let isDue = false;
  let settling; // the timer that writes the view in the address, once it has stopped moving

  function linkTo(thing, text) {
    const link = make("a", { href: addressOf(thing) }, text);
    link.addEventListener("click", (event) => {
      event.stopPropagation();
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      go(thing);
    });
    return link;
  }
  const [paint, showLabels, panelOf] = [painter(canvas, map), labeller(layer, linkTo), panels(map, linkTo, element.dataset)];

  function redraw() {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      const { offsetLeft: left, offsetTop: top, offsetWidth, offsetHeight } = buttons;
      const underButtons = { left, top, right: left + offsetWidth, bottom: top + offsetHeight };
      const isWhole = view.k < 1.5 * whole;
      const labels = place(map, view, wantedLabels(map, view, isWhole, chosen, marked), sides(), [underButtons]);
      paint(view, chosen, marked, labels);
      showLabels(labels);
    });
  }

  // A subreddit is shown at the zoom that names most of its neighbours.
  function bestView() {
    if (!chosen) return framing(mainland);
    if (chosen.members) return framing(core(chosen.members, 0.9), 50);
    const wanted = [[chosen, "chosen"], ...marked.map((point) => [point, "marked"])];
    const views = d3.range(1, 12).map((step) => centred(chosen.x, chosen.y, whole * 1.5 ** step));
    const named = views.map((each) => d3.sum(place(map, each, wanted, sides()), (label) => (label.isAway ? 0.5 : 1)));
    return views[marked.length ? named.lastIndexOf(Math.max(...named)) : 3];
  }

  // Shows what the address says. If that has no view, it finds one.
  async function follow(duration = 0) {
    const query = new URLSearchParams(location.search);
    const named = (kind) => map[kind].get(query.get(kind)?.toLowerCase().replace(/^r\//, ""));
    // The server reads r/Name and a subreddit's URL as the name too.
    const thing = KINDS.map(named).find(Boolean) ?? (query.has("focus") ? map.focus.get(element.dataset.focus) : undefined);
    const asked = location.hash.slice(1).split("/").map(Number);
    const show = (details) => {
      if (chosen !== thing) return; // something else was chosen meanwhile
      marked = thing?.members ?? details?.neighbors.map(({ name }) => map.focus.get(name)).filter(Boolean) ?? [];
      panel.replaceChildren(...panelOf(thing, details));
      if (!thing && KINDS.some((kind) => query.has(kind))) panel.prepend(make("p", { className: "notice warn" }, "That is not on this map."));
      document.title = `${thing ? `${panel.querySelector("h1").textContent} · ` : ""}Map · subsim`;
      panel.parentElement.scrollTop = 0;
      const isGiven = asked.length === 3 && asked.every(Number.isFinite) && asked[2] > 0;
      const target = isGiven ? centred(asked[0], asked[1], Math.min(...sides()) / asked[2]) : bestView();
      (duration ? surface.transition().duration(duration) : surface).call(zoom.transform, target);
    };
    [chosen, marked] = [thing, []];
    surface.interrupt();
    clearTimeout(settling);
    if (thing?.kind === "focus") await load(panel, show, filled(element.dataset.panel, thing.id));
    else show();
  }

  function go(thing) {
    remember();
    // Adult subreddits are on this map only because one was asked for, so the server must look again.
    if ("showsAdults" in element.dataset) return location.assign(addressOf(thing));
    history.pushState(null, "", addressOf(thing));
    follow(FLIGHT);
  }

  function remember() {
    const figures = [...view.invert(sides().map((side) => side / 2)), Math.min(...sides()) / view.k];
    history.replaceState(null, "", `#${figures.map((figure) => figure.toFixed(7)).join("/")}`);
    // The links for a permanent address, and for adult subreddits, lead to this same view.
    for (const link of document.querySelectorAll("a[data-here]")) link.href = addressOf(chosen, link.href) + location.hash;
  }

  function pointAt(event) {
    const at = d3.pointer(event, element);
    const found = tree.find(...view.invert(at));
    const distance = Math.hypot(view.applyX(found.x) - at[0], view.applyY(found.y) - at[1]);
    return distance < Math.max(REACH, radius(map, view, found)) ? found : undefined;
  }

  function hover(event) {
    const point = event.pointerType === "mouse" && event.target === canvas && !event.buttons && pointAt(event);
    tip.hidden = !point;
    element.classList.toggle("pointing", Boolean(point));
    if (!point) return;
    tip.textContent = `r/${point.text}\n${counted(point.comments, "comment")}`;
    const [x, y] = d3.pointer(event, element);
    tip.style.translate = `${Math.min(x + 14, element.clientWidth - tip.offsetWidth)}px ${y + 14}px`;
  }

  function press(key) {
    const moving = surface.transition().duration(FLIGHT / 2);
    if (key in ZOOMS) moving.call(zoom.scaleBy, ZOOMS[key]);
    else if (key in PANS) moving.call(zoom.translateBy, ...PANS[key].map((step) => (120 * step) / view.k));
    else moving.call(zoom.transform, framing(mainland));
  }

  function resized() {
    const middle = view.invert(lastSides.map((side) => side / 2));
    whole = framing(mainland).k;
    lastSides = sides();
    zoom.scaleExtent([whole / 2, whole * DEEPEST]);
    surface.call(zoom.transform, centred(...middle, view.k));
  }

  zoom.on("zoom", (event) => {
    [view, tip.hidden] = [event.transform, true];
    redraw();
  });
  zoom.on("start", () => clearTimeout(settling));
  zoom.on("end", () => (settling = setTimeout(remember, 120)));
  surface.call(zoom);
  resized();
  new ResizeObserver(() => String(sides()) !== String(lastSides) && resized()).observe(element);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  addEventListener("popstate", () => follow());
  element.addEventListener("pointermove", hover);
  element.addEventListener("pointerleave", () => (tip.hidden = true));
  element.addEventListener("click", (event) => pointAt(event) && go(pointAt(event)));
  element.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in ZOOMS || event.key in PANS || event.key === "0")) return;
    event.preventDefault();
    press(event.key);
  });
  for (const button of buttons.children) button.addEventListener("click", () => press(button.dataset.key));
  // A name that is searched for is found here, with no new page.
  document.addEventListener("found", (event) => {
    if (!map.focus.has(event.detail)) return;
    event.preventDefault();
    go(map.focus.get(event.detail));
  });
  return follow();
});
