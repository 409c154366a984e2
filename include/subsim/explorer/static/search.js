// Type-ahead for every search box, as an ARIA combobox. Names only ever go in as text.
import { counted, filled, make } from "./dom.js";

const SUGGESTIONS = 8;
const bare = (typed) => typed.trim().toLowerCase().replace(/^(?:.*\/)?r\/([^/?#]*).*/, "$1");

// The static site has no server to ask, and searches its list of names instead.
let everyName;
async function fromList(form, typed) {
  everyName ??= fetch(form.dataset.names).then((response) => response.json());
  const text = bare(typed).replaceAll(" ", "");
  const place = ([name]) => (name === text ? 0 : name.startsWith(text) ? 1 : 2);
  const found = (await everyName).filter(([name]) => name.includes(text)).sort((a, b) => place(a) - place(b));
  return found.slice(0, SUGGESTIONS).map(([subreddit, n_comments, adult]) => ({ subreddit, n_comments, adult, included: true }));
}

function fromServer(form, typed) {
  const url = new URL(form.dataset.suggest, location.href);
  url.searchParams.set("q", typed);
  return fetch(url).then((response) => response.json());
}

function attach(form) {
  const input = form.querySelector("[role=combobox]");
  const list = form.querySelector("[role=listbox]");
  // In a list with commas, the last name is the one that is completed.
  const earlier = () => (form.dataset.about ? input.value.match(/^.*,\s*/s)?.[0] ?? "" : "");
  let options = [];
  let active = -1;

  function show(open) {
    list.hidden = !open;
    input.setAttribute("aria-expanded", open);
    if (!open) activate(-1);
  }

  function activate(index) {
    active = index;
    options.forEach((_, at) => list.children[at].setAttribute("aria-selected", at === index));
    if (index < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", list.children[index].id);
  }

  function item({ text, note }, at) {
    const element = make("li", { id: `${list.id}-${at}`, role: "option" }, make("span", {}, text), make("span", { className: "muted" }, note));
    element.addEventListener("click", () => {
      activate(at);
      form.requestSubmit();
    });
    return element;
  }

  function named(row) {
    const size = row.included ? counted(row.n_comments, "comment") : "left out";
    return { name: row.subreddit, text: `r/${row.subreddit}`, note: row.adult ? `adult, ${size}` : size };
  }

  async function suggest() {
    activate(-1);
    const whole = input.value;
    const typed = whole.slice(earlier().length);
    // Several names with r/ or + have no one name to complete.
    if (!typed.trim() || /\sr\/|\w\+\w/.test(typed)) return show(false);
    // Suggestions are a convenience: if they fail, Enter still searches.
    const rows = await (form.dataset.names ? fromList : fromServer)(form, typed).catch(() => null);
    if (!Array.isArray(rows) || input.value !== whole || document.activeElement !== input) return;
    options = rows.map(named);
    if (form.dataset.about && !earlier() && !/\br\//i.test(typed)) options.push({ topic: typed.trim(), text: `“${typed.trim()}”`, note: "as a topic" });
    list.replaceChildren(...options.map(item));
    if (!options.length) list.append(make("li", {}, make("span", { className: "muted" }, "No subreddit is spelled like that.")));
    show(true);
    // Enter completes a name that was begun, but never swaps it for a mere look-alike.
    activate(rows[0]?.included && rows[0].subreddit.startsWith(bare(typed)) ? 0 : -1);
  }

  async function submit(event) {
    const { name, topic } = options[active] ?? {};
    if (name) input.value = earlier() + name;
    if (topic) {
      event.preventDefault();
      const url = new URL(form.dataset.about, location.href);
      url.searchParams.set("q", topic);
      return location.assign(url);
    }
    if (form.dataset.names) {
      event.preventDefault();
      const [first] = await fromList(form, input.value);
      if (!first) return suggest();
      input.value = first.subreddit;
    }
    // The map takes a name that is on it.
    const found = new CustomEvent("found", { detail: bare(input.value), cancelable: true });
    if (!document.dispatchEvent(found)) {
      event.preventDefault();
      input.value = "";
      input.blur();
    } else if (form.dataset.names) location.assign(filled(form.dataset.page, input.value));
  }

  input.addEventListener("input", suggest);
  input.addEventListener("blur", () => show(false));
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") show(false);
    if (!step) return;
    event.preventDefault();
    if (list.hidden) suggest();
    else if (options.length) activate(((active < 0 && step < 0 ? 0 : active) + step + options.length) % options.length);
  });
  // A press on the list must not blur the input, which would hide the list before the click.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  form.addEventListener("submit", submit);
}

document.querySelectorAll("form.finder").forEach(attach);

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (event.key === "/" && search && !event.target.matches("input")) {
    event.preventDefault();
    search.focus();
  }
});
