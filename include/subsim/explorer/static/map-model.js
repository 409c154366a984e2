// The map's points, and the clusters and communities that they form.

const PALETTE = [
  "#1b9e9b", "#e8742f", "#7a62c9", "#d9487c", "#3f86d6", "#5fa83c", "#d4a017", "#b5533c",
  "#2f8f73", "#b364c7", "#8c9a2b", "#e2574c", "#4bb4d6", "#9a7148", "#5661b3", "#e58bb0",
];
export const UNCLUSTERED = "#9aa5ad";
export const GROUPS = ["cluster", "community"];

// The members nearest to the middle of them all. A few always lie far off.
export function core(points, share) {
  const [x, y] = ["x", "y"].map((key) => d3.median(points, (point) => point[key]));
  return d3.sort(points, (point) => Math.hypot(point.x - x, point.y - y)).slice(0, Math.ceil(share * points.length));
}

function groups(kind, points, { of, labels }) {
  const found = new Map();
  for (const [id, members] of d3.group(points, (point) => of[point.rank])) {
    if (id === null) continue;
    const middle = core(members, 0.5);
    const [x, y] = ["x", "y"].map((key) => d3.mean(middle, (point) => point[key]));
    const group = { kind, id: String(id), title: labels[id], text: labels[id].split(", ").slice(0, 2).join(", "), members, x, y };
    for (const point of members) point[kind] = group;
    found.set(group.id, group);
  }
  return new Map(d3.sort(found, ([, group]) => -group.members.length));
}

// Each cluster takes the colour that is in use furthest from it.
function paint(clusters) {
  const painted = [];
  for (const cluster of clusters) {
    const room = (hue) => d3.min(painted, (other) => (other.hue === hue ? Math.hypot(other.x - cluster.x, other.y - cluster.y) : undefined)) ?? Infinity;
    cluster.hue = d3.greatest(PALETTE, room);
    painted.push(cluster);
  }
}

// Everything that can be chosen has a `kind`, which is its name in the address, and an `id`.
export function readMap(data) {
  // Places become 0 to 1 along the longer side, with y downwards as on the screen.
  const [[left, right], [bottom, top]] = [0, 1].map((at) => d3.extent(data.places, (place) => place[at]));
  const side = Math.max(right - left, top - bottom) || 1;
  const points = data.names.map((id, rank) => ({
    kind: "focus",
    id,
    rank,
    text: Object.hasOwn(data.masked, id) ? data.masked[id] : id,
    comments: data.n_comments[rank],
    weight: (data.n_comments[rank] / data.n_comments[0]) ** 0.35,
    x: (data.places[rank][0] - left) / side,
    y: (top - data.places[rank][1]) / side,
  }));
  const map = { points, focus: d3.index(points, (point) => point.id) };
  for (const kind of GROUPS) map[kind] = groups(kind, points, data[kind]);
  paint(map.cluster.values());
  for (const point of points) point.hue = point.cluster?.hue ?? UNCLUSTERED;
  for (const community of map.community.values()) community.hue = community.members[0].hue;
  return map;
}
