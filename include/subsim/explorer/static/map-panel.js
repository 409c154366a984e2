// The panel beside the map: all clusters, one group's members, or one subreddit's neighbours.
import { counted, filled, make } from "./dom.js";

const muted = (text) => make("span", { className: "muted" }, text);
const lead = (...parts) => make("p", { className: "lead" }, ...parts);
const rows = (items) => make("ul", { className: "rows" }, ...items.map((parts) => make("li", {}, ...parts)));

function dot(thing) {
  const element = make("span", { className: "dot" });
  element.style.background = thing.hue;
  return element;
}

export function panels(map, linkTo, addresses) {
  const groupRow = (group) => [dot(group), linkTo(group, group.title), muted(group.members.length.toLocaleString("en"))];
  const back = (group) => make("p", { className: "back" }, linkTo(group, `← ${group?.title ?? "The whole map"}`));

  function whole() {
    const intro = lead(`${counted(map.points.length, "subreddit")}. Those that are alike lie close. Zoom in for more names, and choose one to see its links.`);
    const clusters = [...map.cluster.values()];
    return [make("h1", {}, "Map"), intro, clusters.length && make("h2", {}, "Clusters"), rows(clusters.map(groupRow))];
  }

  function group(chosen) {
    const isCluster = chosen.kind === "cluster";
    const within = isCluster ? [...map.community.values()].filter((each) => each.members[0].cluster === chosen) : [];
    const member = (point) => [linkTo(point, `r/${point.text}`), muted(point.comments.toLocaleString("en"))];
    return [
      back(isCluster ? undefined : chosen.members[0].cluster),
      make("h1", {}, dot(chosen), chosen.title),
      lead(`A ${chosen.kind} of ${counted(chosen.members.length, "subreddit")}.`),
      ...(within.length > 1 ? [make("h2", {}, "Communities"), rows(within.map(groupRow))] : []),
      make("h2", {}, "Subreddits, by comments"),
      Object.assign(rows(chosen.members.map(member)), { id: "members" }),
    ];
  }

  function subreddit(chosen, { neighbors, terms, why_empty }) {
    const neighbor = ({ name, score, reason }) => {
      const point = map.focus.get(name);
      const link = point ? linkTo(point, `r/${point.text}`) : make("a", { href: filled(addresses.page, name) }, `r/${name}`);
      const why = addresses.pair ? make("a", { href: filled(addresses.pair, chosen.id, name), title: "Why?" }, score) : muted(score);
      return [make("div", {}, link, make("span", { className: "reason" }, reason)), why];
    };
    return [
      back(chosen.community ?? chosen.cluster),
      make("h1", {}, `r/${chosen.text}`),
      lead(`${counted(chosen.comments, "comment")}. `, make("a", { href: filled(addresses.page, chosen.id) }, "Open its page")),
      make("ol", { className: "chips" }, ...terms.map((term) => make("li", {}, term))),
      make("h2", {}, "Neighbours"),
      why_empty && lead(why_empty.replaceAll("`", "")),
      Object.assign(rows(neighbors.map(neighbor)), { id: "neighbors" }),
    ];
  }

  return (chosen, details) => (!chosen ? whole() : chosen.members ? group(chosen) : subreddit(chosen, details)).filter(Boolean);
}
