// Each model's batches. Times are seconds on the project's wall clock, and are read with Date's UTC methods, so the
// viewer's own time zone plays no part.

const batchStates = ["frozen", "done", "open", "outdated", "stale", "changed", "missing", "failed"];
const monthNames = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

const dateOf = (time) => new Date(time * 1000);
const dayText = (time) => dateOf(time).toISOString().split("T")[0];
const clockText = (time) => dateOf(time).toISOString().split("T")[1].slice(0, 5);

/** A scale numbers the units of one length: `index` finds a time's, and `start` is when that one begins. */
function fixedScale(seconds) {
  return { index: (time) => Math.floor(time / seconds), start: (index) => index * seconds };
}

function monthScale(months) {
  return {
    index: (time) => Math.floor((dateOf(time).getUTCFullYear() * 12 + dateOf(time).getUTCMonth()) / months),
    start: (index) => new Date(0).setUTCFullYear(0, index * months, 1) / 1000,
  };
}

const scales = {
  minute: fixedScale(60),
  hour: fixedScale(3600),
  day: fixedScale(86400),
  month: monthScale(1),
  year: monthScale(12),
};
const yearText = (time) => String(dateOf(time).getUTCFullYear());
const monthText = (time) => monthNames[dateOf(time).getUTCMonth()];
const everyNth = (step, count, label) => Array.from({ length: count }, (_, i) => (i % step === 0 ? label(i) : ""));

// A calendar is blocks of rows of columns. The first layout whose `below` exceeds the batch's length is used.
const calendarLayouts = [
  {
    below: 900,
    block: { ...scales.day, label: dayText },
    row: { ...scales.hour, label: clockText },
    column: { ...scales.minute, labels: everyNth(10, 60, (i) => `:${twoDigits(i)}`), width: 8 },
    blocksShown: 2,
  },
  {
    below: 86400,
    block: { ...scales.month, label: (time) => `${monthText(time)} ${yearText(time)}` },
    row: { ...scales.day, label: (time) => String(dateOf(time).getUTCDate()) },
    column: { ...scales.hour, labels: everyNth(6, 24, (i) => `${twoDigits(i)}:00`), width: 13 },
    blocksShown: 3,
  },
  {
    below: 7 * 86400,
    block: { ...scales.year, label: yearText },
    row: { ...scales.month, label: monthText },
    column: { ...scales.day, labels: everyNth(7, 31, (i) => String(i + 1)), width: 16 },
    blocksShown: 4,
  },
  {
    below: 360 * 86400,
    block: { ...monthScale(120), label: (time) => `${yearText(time)}s` },
    row: { ...scales.year, label: yearText },
    column: { ...scales.month, labels: monthNames, width: 41 },
    blocksShown: 4,
  },
  {
    below: Infinity,
    block: { ...monthScale(1200), label: (time) => `${yearText(time)}s` },
    row: { ...monthScale(120), label: yearText },
    column: { ...scales.year, labels: everyNth(1, 10, (i) => `+${i}`), width: 41 },
    blocksShown: 4,
  },
];

/** A model's batches, numbered from 0. */
class Batches {
  constructor({ unit, count, spans }) {
    const scale = unit === "week" ? scales.day : scales[unit];
    const step = unit === "week" ? count * 7 : count;
    const origin = scale.index(spans[0].start);
    this.index = (time) => Math.floor((scale.index(time) - origin) / step);
    this.start = (index) => scale.start(origin + index * step);
    this.spans = spans;
    [this.from, this.to] = [spans[0].start, spans.at(-1).end];
    this.size = count === 1 ? `by ${unit}` : `by ${count} ${unit}s`;
    this.withinDays = unit === "minute" || unit === "hour";
    this.layout = calendarLayouts.find(({ below }) => this.start(1) - this.start(0) < below);
  }

  count(state) {
    return sum(this.spans, (span) => (span.state === state ? this.index(span.end) - this.index(span.start) : 0));
  }

  /** Those that overlap the range. */
  within(from, to) {
    const found = [];
    for (const { start, end, state } of this.spans) {
      if (end <= from || start >= to) continue;
      for (let i = this.index(Math.max(start, from)); this.start(i) < Math.min(end, to); ++i) {
        found.push({ start: this.start(i), end: this.start(i + 1), state });
      }
    }
    return found;
  }

  /** A range of days is shown with its last day included. */
  label(start, end) {
    if (!this.withinDays) {
      return dayText(start) === dayText(end - 1) ? dayText(start) : `${dayText(start)} – ${dayText(end - 1)}`;
    }
    const lastDay = dayText(start) === dayText(end) ? "" : `${dayText(end)} `;
    return `${dayText(start)} ${clockText(start)} – ${lastDay}${clockText(end)}`;
  }
}

function calendarRow(batches, from, to) {
  const { row, column } = batches.layout;
  const offset = (time) => {
    const index = column.index(time);
    const part = (time - column.start(index)) / (column.start(index + 1) - column.start(index));
    return (index - column.index(from) + part) * column.width;
  };
  const cell = ({ start, end, state }) => {
    const left = offset(Math.max(start, from));
    const width = offset(Math.min(end, to)) - left;
    const style = `left:${left}px;width:${Math.max(1, width - (width > 6 ? 2 : 1))}px`;
    return html("i", { class: `cell ${state}`, style, title: `${batches.label(start, end)}: ${state}` });
  };
  const style = `width:${column.labels.length * column.width}px`;
  const cells = html("div", { style }, batches.within(from, to).map(cell));
  return html("div", { class: "row" }, html("span", {}, row.label(from)), cells);
}

function calendarBlock(batches, index) {
  const { block, row, column } = batches.layout;
  const from = Math.max(block.start(index), batches.from);
  const to = Math.min(block.start(index + 1), batches.to);
  const rows = [];
  for (let i = row.index(from); row.start(i) < to; ++i) rows.push(calendarRow(batches, row.start(i), row.start(i + 1)));
  const labels = column.labels.map((label, i) => label && html("span", { style: `left:${i * column.width}px` }, label));
  const title = html("b", {}, block.label(block.start(index)));
  const head = html("div", { class: "row head" }, title, html("div", {}, labels));
  return html("div", { class: batches.withinDays ? "block fine" : "block" }, head, rows);
}

/** Shows a few blocks around `time`. */
function drawCalendar(target, batches, time) {
  const { block, blocksShown } = batches.layout;
  const [earliest, latest] = [block.index(batches.from), block.index(batches.to - 1)];
  const first = clamp(block.index(time) - Math.floor((blocksShown - 1) / 2), earliest, latest - blocksShown + 1);
  const last = Math.min(latest, first + blocksShown - 1);
  const turn = (label, by, disabled) => {
    const middle = first + by * blocksShown + Math.floor((blocksShown - 1) / 2);
    return button(label, () => drawCalendar(target, batches, block.start(middle)), { disabled });
  };
  const blocks = Array.from({ length: last - first + 1 }, (_, i) => calendarBlock(batches, first + i));
  const pages = [turn("← Earlier", -1, first === earliest), turn("Later →", 1, last === latest)];
  setChildren(
    target,
    html("div", { class: "blocks scrolls" }, blocks),
    latest - earliest >= blocksShown && html("div", { class: "controls" }, pages),
  );
}

/** The model's whole life in one line. Spans of one state that would touch are drawn as one. */
function calendarStrip(batches, pick) {
  const percent = (time) => ((time - batches.from) / (batches.to - batches.from)) * 100;
  const pieces = new Map(batchStates.map((state) => [state, []]));
  for (const { start, end, state } of batches.spans) {
    const [left, right] = [Math.floor(percent(start) * 5) / 5, Math.ceil(percent(end) * 5) / 5];
    const last = pieces.get(state).at(-1);
    if (last?.right >= left) last.right = right;
    else pieces.get(state).push({ state, left, right });
  }
  const byUrgency = [...pieces.values()].flat();
  const piece = ({ state, left, right }) => html("i", { class: state, style: `left:${left}%;width:${right - left}%` });
  const click = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    event.preventDefault();
    pick(batches.from + ((event.clientX - box.left) / box.width) * (batches.to - batches.from));
  };
  return html("span", { class: "strip", title: batches.label(batches.from, batches.to), click }, byUrgency.map(piece));
}

function modelCalendar({ name, batches }, position) {
  const body = html("div", { class: "calendar" });
  const show = (time) => {
    drawCalendar(body, batches, time);
    details.open = true;
  };
  const firstIn = (state) => batches.spans.find((span) => span.state === state)?.start;
  const notable = firstIn("failed") ?? firstIn("missing") ?? firstIn("changed") ?? firstIn("stale") ?? batches.to - 1;
  const counts = batchStates.filter((state) => firstIn(state) !== undefined);
  const details = html(
    "details",
    { toggle: () => details.open && !body.firstChild && show(notable) },
    html(
      "summary",
      {},
      html("span", { class: "name" }, html("h3", {}, name), " ", html("span", { class: "quiet" }, batches.size)),
      calendarStrip(batches, show),
      html("span", { class: "counts" }, counts.map((state) => `${number(batches.count(state))} ${state}`).join(", ")),
    ),
    body,
  );
  if (position < 3) show(notable);
  return details;
}

function calendarSection(data) {
  const title = "Batches";
  if (!data.ledger) {
    const problem = notice(`The ledger on ${data.target} could not be read.`, data.ledgerProblem);
    return section("calendar", title, null, problem);
  }
  const ran = new Set(data.run?.models.filter((model) => model.jobs.length > 0).map((model) => model.name));
  const severity = ({ state }) => Math.max(0, batchStates.indexOf(state) - batchStates.indexOf("open"));
  const urgency = ({ name, calendar }) => largest(calendar.spans, severity) + (ran.has(name) ? 0.5 : 0);
  const models = data.ledger
    .filter(({ calendar }) => calendar?.spans.length > 0)
    .sort((a, b) => urgency(b) - urgency(a))
    .map(({ name, calendar }) => ({ name, batches: new Batches(calendar) }));
  if (models.length === 0) return null;

  const fitsOneBlock = ({ batches: { layout, from, to } }) => layout.block.index(from) === layout.block.index(to - 1);
  const content = html("div");
  const filter = nameFilter(models, (matching) => {
    const list = html("div", { class: models.every(fitsOneBlock) && "side-by-side" });
    setChildren(content, list, paged(list, matching, 20, modelCalendar));
  });
  const otherTarget = data.run && data.run.target !== data.target;
  return section(
    "calendar",
    title,
    [
      html("span", { class: "quiet first" }, `in ${data.target} at ${data.now} ${data.timezone}`),
      legend(batchStates.map((state) => [`cell ${state}`, state])),
      filter,
    ],
    otherTarget && notice(`The last run was on ${data.run.target}.`, "Its failures are not marked here."),
    content,
  );
}
