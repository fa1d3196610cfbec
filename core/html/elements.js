// Elements and wording. Every string reaches the page as a text node or an attribute's value, never as markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== undefined && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) {
    if (child) node.append(child);
  }
  return node;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function setChildren(node, ...children) {
  node.replaceChildren();
  fill(node, {}, children);
}

function button(label, click, attributes = {}) {
  return html("button", { type: "button", click, ...attributes }, label);
}

/** Sluice's messages put commands in backticks. */
function prose(text) {
  const parts = text.split("`");
  return parts.length % 2 === 0 ? text : parts.map((part, i) => (i % 2 ? html("code", {}, part) : part));
}

/** A name that may wrap after its underscores and dots. */
function breakable(name) {
  return name.split(/(?<=[_.])/).map((part, i) => [i > 0 && html("wbr"), part]);
}

function notice(title, text) {
  return html("p", { class: "notice" }, html("strong", {}, title), " ", prose(text));
}

function section(id, title, aside, ...content) {
  return html("section", { id }, html("header", {}, html("h2", {}, title), aside), content);
}

function legend(entries) {
  const item = ([look, label]) => html("li", {}, html("i", { class: `swatch ${look}` }), label);
  return html("ul", { class: "legend" }, entries.map(item));
}

/** Fills `list` a page at a time, so that the page's cost does not grow with the project. Returns the button. */
function paged(list, items, pageSize, render) {
  let shown = 0;
  const more = button("", showMore, { class: "more" });
  function showMore() {
    fill(list, {}, items.slice(shown, shown + pageSize).map((item, i) => render(item, shown + i)));
    shown += pageSize;
    more.textContent = `Show more (${number(Math.max(0, items.length - shown))} left)`;
    more.hidden = shown >= items.length;
  }
  showMore();
  return more;
}

/** Calls `show` with the items whose names match, now and after each keystroke. A short list gets no box. */
function nameFilter(items, show) {
  show(items);
  if (items.length <= 12) return null;
  const input = (event) => {
    const wanted = event.target.value.trim().toLowerCase();
    show(items.filter((item) => item.name.toLowerCase().includes(wanted)));
  };
  return html("input", { type: "search", placeholder: "Filter models", "aria-label": "Filter models", input });
}

const tooltip = {
  node: document.getElementById("tooltip"),
  show(event, title, rows) {
    const pairs = rows.filter(Boolean).map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]);
    setChildren(this.node, html("strong", {}, title), html("dl", {}, pairs));
    this.node.hidden = false;
    const { offsetWidth: width, offsetHeight: height } = this.node;
    const below = event.clientY + height + 24 < innerHeight;
    this.node.style.left = `${Math.max(4, Math.min(event.clientX + 14, innerWidth - width - 20))}px`;
    this.node.style.top = `${below ? event.clientY + 16 : Math.max(4, event.clientY - height - 12)}px`;
  },
  hide() {
    this.node.hidden = true;
  },
};

const statuses = new Map([
  ["error", { mark: "✕", label: "failed" }],
  ["cancelled", { mark: "■", label: "cancelled" }],
  ["skipped", { mark: "→", label: "skipped" }],
  ["success", { mark: "✓", label: "succeeded" }],
  ["idle", { mark: "○", label: "not run" }],
  ["source", { mark: "◇", label: "source" }],
]);

function badge(status, label) {
  const known = statuses.get(status);
  const mark = html("b", { "aria-hidden": "true" }, known?.mark ?? "?");
  return html("span", { class: "badge", "data-status": status }, mark, label ?? known?.label ?? status);
}

const number = new Intl.NumberFormat("en-US").format;
const twoDigits = (value) => String(value).padStart(2, "0");
const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
const countedBatches = (count) => counted(count, "batch", "batches");
const sum = (items, amount) => items.reduce((total, item) => total + amount(item), 0);
const largest = (items, amount, least = 0) => items.reduce((most, item) => Math.max(most, amount(item)), least);
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(seconds < 9.995 ? 2 : 1)} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${twoDigits(whole % 60)} s`;
  return `${Math.floor(whole / 3600)} h ${twoDigits(Math.floor(whole / 60) % 60)} min`;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}
