// Type-ahead for every search box, as an ARIA combobox. Names only ever go in as text.

function span(text, className = "") {
  return Object.assign(document.createElement("span"), { textContent: text, className });
}

function attach(form) {
  const input = form.querySelector("[role=combobox]");
  const list = form.querySelector("[role=listbox]");
  let names = [];
  let active = -1;
  let asking = new AbortController();

  function show(open) {
    list.hidden = !open;
    input.setAttribute("aria-expanded", open);
    if (!open) activate(-1);
  }

  function activate(index) {
    active = index;
    names.forEach((_, at) => list.children[at].setAttribute("aria-selected", at === index));
    if (index < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", list.children[index].id);
  }

  function option(row, at) {
    const item = Object.assign(document.createElement("li"), { id: `${list.id}-${at}` });
    const size = row.included ? `${row.n_comments.toLocaleString("en")} comments` : "left out";
    item.setAttribute("role", "option");
    item.append(span(`r/${row.subreddit}`), span(row.adult ? `adult, ${size}` : size, "muted"));
    item.addEventListener("click", () => {
      activate(at);
      form.requestSubmit();
    });
    return item;
  }

  async function suggest() {
    asking.abort();
    asking = new AbortController();
    activate(-1);
    if (!input.value.trim()) return show(false);
    const url = new URL(form.dataset.suggest, location.href);
    url.searchParams.set("q", input.value);
    // Suggestions are a convenience: if they fail, Enter still searches.
    const rows = await fetch(url, { signal: asking.signal })
      .then((response) => response.json())
      .catch(() => null);
    if (!Array.isArray(rows) || document.activeElement !== input) return;
    names = rows.map((row) => row.subreddit);
    list.replaceChildren(...rows.map(option));
    if (!rows.length) list.appendChild(document.createElement("li")).append(span("No subreddit is spelled like that.", "muted"));
    show(true);
    // Enter completes a name that was begun, but never swaps it for a mere look-alike.
    const begun = input.value.trim().toLowerCase().replace(/^\/?r\//, "");
    activate(names[0]?.startsWith(begun) ? 0 : -1);
  }

  input.addEventListener("input", suggest);
  input.addEventListener("blur", () => show(false));
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") show(false);
    if (!step) return;
    event.preventDefault();
    if (list.hidden) suggest();
    else if (names.length) activate(((active < 0 && step < 0 ? 0 : active) + step + names.length) % names.length);
  });
  // A press on the list must not blur the input, which would hide the list before the click.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  form.addEventListener("submit", () => {
    if (active >= 0) input.value = names[active];
  });
}

document.querySelectorAll("form[data-suggest]").forEach(attach);

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (event.key === "/" && search && !event.target.matches("input")) {
    event.preventDefault();
    search.focus();
  }
});
