// The map's labels: clusters from afar, then communities, then subreddits, and never two overlapping.
import { radius } from "./map-canvas.js";

const GAP = 2; // pixels around a label
const MOST_LABELS = 160;
const MOST_TRIED = 700;
// A level is named once the screen has this many square pixels for each dot of a map of even density.
const ROOM = { community: 450, subreddit: 2000 };
// As in map.css.
const FONTS = { cluster: ["700 15px", 19], community: ["italic 600 13px", 17], chosen: ["700 15px", 19], marked: ["600 12px", 16], plain: ["12px", 16], faint: ["12px", 16] };

const ruler = new OffscreenCanvas(1, 1).getContext("2d");
const family = getComputedStyle(document.body).fontFamily;

function size(thing, style) {
  if (!(thing.widths ??= {})[style]) {
    ruler.font = `${FONTS[style][0]} ${family}`;
    thing.widths[style] = Math.ceil(ruler.measureText(thing.text).width);
  }
  return [thing.widths[style], FONTS[style][1]];
}

// Top left corners to try. A group's name lies across its middle, and a subreddit's beside its dot.
// One that is wanted badly may stand further off, and then a thin line leads to it.
function* corners(map, view, thing, [width, height], insists) {
  const [x, y] = view.apply([thing.x, thing.y]);
  if (thing.members) return yield* [0, -1, 1].map((line) => [x - width / 2, y + (line - 0.5) * (height + 2 * GAP)]);
  for (const away of insists ? [0, 20, 40] : [0]) {
    const r = radius(map, view, thing) + GAP + away;
    const [right, left, above, below] = [x + r, x - r - width, y - r - height, y + r];
    const sides = [[x - width / 2, above], [right, y - height / 2], [x - width / 2, below], [left, y - height / 2]];
    const all = [...sides, [right, above], [right, below], [left, above], [left, below]];
    yield* all.slice(0, insists ? 8 : 2).map((corner) => [...corner, away > 0]);
  }
}

// Those of the wanted [thing, style] pairs that find room, first come first served.
export function place(map, view, wanted, [width, height], taken = []) {
  const placed = [];
  const boxes = [...taken];
  let tried = 0;
  for (const [thing, style] of wanted) {
    const [x, y] = view.apply([thing.x, thing.y]);
    if (x < 0 || y < 0 || x > width || y > height) continue;
    if (placed.length === MOST_LABELS || ++tried > MOST_TRIED) break;
    const [w, h] = size(thing, style);
    const fits = ([left, top]) =>
      top >= 0 && top + h <= height && boxes.every((box) => left > box.right + GAP || left + w + GAP < box.left || top > box.bottom + GAP || top + h + GAP < box.top);
    const inside = ([left, top, isAway]) => [Math.round(Math.min(Math.max(left, GAP), width - w - GAP)), Math.round(top), isAway];
    const corner = corners(map, view, thing, [w, h], style === "marked" || style === "chosen").map(inside).find(fits);
    if (!corner) continue;
    const [left, top, isAway] = corner;
    boxes.push({ left, top, right: left + w, bottom: top + h });
    placed.push({ thing, style, isAway, ...boxes.at(-1) });
  }
  return placed;
}

// In the order in which they claim their room.
export function* wantedLabels(map, view, isWhole, chosen, marked) {
  const room = view.k ** 2 / map.points.length;
  const named = new Set(marked);
  if (chosen) yield [chosen, chosen.members ? chosen.kind : "chosen"];
  for (const point of marked) yield [point, "marked"];
  const others = (kind) => map[kind].values().filter((group) => group !== chosen).map((group) => [group, kind]);
  const namesClusters = isWhole || room < (map.community.size ? 2 * ROOM.community : ROOM.subreddit);
  if (namesClusters) yield* others("cluster");
  if (room >= ROOM.community && room < 12 * ROOM.subreddit) {
    yield* others("community").filter(([group]) => !namesClusters || group.members.length < group.members[0].cluster?.members.length);
  }
  if (room < ROOM.subreddit && map.cluster.size) return;
  for (const point of map.points) if (point !== chosen && !named.has(point)) yield [point, chosen ? "faint" : "plain"];
}

// Labels are links, which are kept from frame to frame so that a press on one is not lost.
export function labeller(layer, linkTo) {
  let shown = new Map();
  // A pinch would stop if the label under one of its fingers left the page, so that is only hidden.
  const touched = new Set();
  const drop = (label) => (touched.has(label) ? (label.hidden = true) : label.remove());
  layer.addEventListener("touchstart", (event) => touched.add(event.target), { passive: true });
  for (const ending of ["touchend", "touchcancel"]) {
    layer.addEventListener(ending, ({ target }) => touched.delete(target) && target.hidden && target.remove());
  }
  return function show(placed) {
    const next = new Map();
    for (const { thing, style, left, top } of placed) {
      const label = shown.get(thing) ?? layer.appendChild(linkTo(thing, thing.text));
      Object.assign(label, { className: style, tabIndex: -1, draggable: false });
      label.style.cssText = `translate: ${left}px ${top}px; --hue: ${thing.hue}`;
      next.set(thing, label);
    }
    for (const [thing, label] of shown) if (!next.has(thing)) drop(label);
    shown = next;
  };
}
