// Drawing the map: land under the clusters, a dot for each subreddit, and the chosen one's links.
import { color } from "./dom.js";

const LAND = 1024; // pixels along the picture of the land
const SHORE = 0.1; // of the map's side, around it in that picture
const SMALL = 1.6; // pixels: a dot with a smaller radius is drawn as a square, which is far quicker

// `view.k` is the map's side in pixels, so this is about the distance between dots on the screen.
const spacing = (map, view) => view.k / Math.sqrt(map.points.length);

export function radius(map, view, point) {
  const least = Math.min(4.5, Math.max(0.7, 0.42 * spacing(map, view) ** 0.5));
  return least * (1 + 2.6 * point.weight);
}

function land(map) {
  const [sharp, soft] = [0, 1].map(() => new OffscreenCanvas(LAND, LAND).getContext("2d"));
  const scale = LAND / (1 + 2 * SHORE);
  const reach = Math.min(0.06, 0.7 / Math.sqrt(map.points.length)) * scale;
  // Wide discs first, so that where two clusters meet, each keeps the ground under its own dots.
  for (const share of [1, 0.5]) {
    for (const { members, hue } of map.cluster.values()) {
      sharp.fillStyle = hue;
      for (const { x, y } of members) {
        sharp.beginPath();
        sharp.arc((x + SHORE) * scale, (y + SHORE) * scale, share * reach, 0, 2 * Math.PI);
        sharp.fill();
      }
    }
  }
  soft.filter = `blur(${reach / 3}px)`;
  soft.drawImage(sharp.canvas, 0, 0);
  return soft.canvas.transferToImageBitmap();
}

export function painter(canvas, map) {
  const context = canvas.getContext("2d");
  const picture = land(map);
  const byHue = d3.group(map.points, (point) => point.hue);

  function dots(points, view, grown = 0) {
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    for (const point of points) {
      const [x, y] = [view.applyX(point.x), view.applyY(point.y)];
      if (x < -20 || y < -20 || x > width + 20 || y > height + 20) continue;
      const r = radius(map, view, point) + grown;
      if (r < SMALL) context.fillRect(x - 0.9 * r, y - 0.9 * r, 1.8 * r, 1.8 * r);
      else {
        context.beginPath();
        context.arc(x, y, r, 0, 2 * Math.PI);
        context.fill();
      }
    }
  }

  function links(view, from, neighbors) {
    context.strokeStyle = color("ink");
    neighbors.forEach((neighbor, place) => {
      context.globalAlpha = 0.5 - (0.3 * place) / neighbors.length;
      context.lineWidth = 1.8 - place / neighbors.length;
      context.beginPath();
      context.moveTo(...view.apply([from.x, from.y]));
      context.lineTo(...view.apply([neighbor.x, neighbor.y]));
      context.stroke();
    });
  }

  function leaders(view, labels) {
    Object.assign(context, { strokeStyle: color("muted"), lineWidth: 0.75, globalAlpha: 0.8 });
    context.setLineDash([2, 2]);
    context.beginPath();
    for (const { thing, left, top, right, bottom } of labels.filter((label) => label.isAway)) {
      const [x, y] = view.apply([thing.x, thing.y]);
      context.moveTo(x, y);
      context.lineTo(Math.min(Math.max(x, left), right), Math.min(Math.max(y, top), bottom));
    }
    context.stroke();
  }

  // `marked` are the chosen group's members, or the chosen subreddit's neighbours.
  return function paint(view, chosen, marked, labels) {
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    context.globalAlpha = chosen ? 0.12 : 0.2;
    const side = (1 + 2 * SHORE) * view.k;
    context.drawImage(picture, ...view.apply([-SHORE, -SHORE]), side, side);
    context.globalAlpha = chosen ? 0.35 : 0.85;
    for (const [hue, points] of byHue) {
      context.fillStyle = hue;
      dots(points, view);
    }
    const subreddit = chosen?.kind === "focus" ? [chosen] : [];
    if (subreddit.length) links(view, chosen, marked);
    leaders(view, labels);
    context.globalAlpha = 1;
    context.fillStyle = color("ink");
    dots(subreddit, view, 3);
    for (const [hue, points] of d3.group([...marked, ...subreddit], (point) => point.hue)) {
      context.fillStyle = hue;
      dots(points, view);
    }
  };
}
