// What every chart shares: colours from the style sheet, fetching, and empty states.

export const color = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

// Plotly reads a subset of HTML in labels, links included.
export const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export function say(element, message) {
  element.removeAttribute("role");
  element.replaceChildren(Object.assign(document.createElement("p"), { className: "empty", textContent: message }));
}

export function axis(more = {}) {
  return { gridcolor: color("line"), linecolor: color("line"), zeroline: false, separatethousands: true, ticklabelstandoff: 5, automargin: true, ...more };
}

export function plot(element, traces, layout, config = {}) {
  const font = { family: getComputedStyle(document.body).fontFamily, size: 12, color: color("muted") };
  const shared = {
    font,
    paper_bgcolor: color("card"),
    plot_bgcolor: color("card"),
    margin: { l: 8, r: 8, t: 8, b: 8 },
    hoverlabel: { bgcolor: color("card"), bordercolor: color("line"), font: { ...font, color: color("ink") } },
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
  };
  element.replaceChildren();
  element.classList.add("drawn");
  return Plotly.newPlot(element, traces, { ...shared, ...layout }, { displayModeBar: false, responsive: true, ...config });
}

// Fetches the element's data and hands it to `draw`. 202 means that the server is still indexing.
export async function load(element, draw) {
  try {
    let response;
    do response = await fetch(element.dataset.source);
    while (response.status === 202);
    const data = await response.json();
    if (!response.ok) return say(element, data.error ?? "Sign in again to see this.");
    await draw(data);
  } catch (error) {
    say(element, "This could not be loaded. Reload the page to try again.");
    throw error;
  }
}
