// What every script shares: making elements, colours from the style sheet, and fetching.

export const color = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

// Strings among the children go in as text, never as markup.
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// The server gives addresses with NAME, and perhaps OTHER, where subreddits go.
export const filled = (address, ...names) => address.replace(/(?<=\/)(NAME|OTHER)(?=[/?]|$)/g, () => encodeURIComponent(names.shift()));

export function say(element, message) {
  element.removeAttribute("role");
  element.replaceChildren(make("p", { className: "empty" }, message));
}

// Fetches data and hands it to `draw`, or says in the element why it could not.
export async function load(element, draw, source = element.dataset.source) {
  try {
    const response = await fetch(source);
    const data = await response.json();
    if (!response.ok) return say(element, data.error ?? "Sign in again to see this.");
    await draw(data);
  } catch (error) {
    say(element, "This could not be loaded. Reload the page to try again.");
    throw error;
  }
}
