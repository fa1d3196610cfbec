// The advisor's backlog, in the advisor's order.

const dollars = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" }).format;

function signalWorth({ savings, hoursSaved, costChange, ruleOfThumb }) {
  const parts = [
    savings !== undefined && `saves ${dollars(savings)} a year${ruleOfThumb ? " (rule of thumb)" : ""}`,
    hoursSaved !== undefined && `saves ${number(Number(hoursSaved.toFixed(2)))} hours a year`,
    costChange !== undefined && `costs ${dollars(costChange)} a year more`,
  ];
  return parts.some(Boolean) ? parts.filter(Boolean).map((part) => html("div", {}, part)) : "not priced";
}

function signalEntry(signal, position) {
  const code = (label, text) => text && [html("dt", {}, label), html("dd", {}, html("pre", {}, text))];
  const deferred = signal.blockers.length > 0;
  const facts = [signal.id, signal.status, deferred && "deferred", signal.effort && `effort: ${signal.effort}`];
  return html(
    "details",
    { class: "signal", open: position === 0 },
    html(
      "summary",
      {},
      html("b", { class: "tier", title: `Priority tier ${signal.tier}` }, `P${signal.tier}`),
      html(
        "div",
        { class: "name" },
        html("h3", {}, signal.name),
        ` ${signal.recommendation}`,
        html("div", { class: "quiet" }, facts.filter(Boolean).join(" · ")),
      ),
      html("div", { class: "worth" }, signalWorth(signal)),
    ),
    html("p", {}, prose(signal.reason)),
    signal.note && html("p", {}, prose(signal.note)),
    deferred && html("p", {}, `Wait: it may not be needed after ${signal.blockers.join(", ")}.`),
    html("dl", {}, code("Apply", signal.ddl), code("Apply", signal.config), code("Undo", signal.undo)),
  );
}

function adviceSection({ backlog, backlogProblem, target }) {
  const titled = (aside, ...content) => section("advice", "What to optimise next", aside, ...content);
  if (backlogProblem) return titled(null, notice("The advisor's data could not be read.", backlogProblem));
  if (!backlog) {
    const how =
      "Run `sluice advise`, then `sluice report` again. The advisor reads Sluice's own runs, and Snowflake's usage " +
      "from the connection or, with `--usage-dir`, from exported files.";
    return titled(null, html("p", {}, `There is no advice for ${target} yet. `, prose(how)));
  }
  const list = html("div");
  const notices = backlog.notices.map((text) => html("p", { class: "quiet" }, prose(text)));
  const about = html("summary", { class: "quiet" }, `${counted(notices.length, "note")} on the data`);
  return titled(
    html("span", { class: "quiet first" }, `${counted(backlog.signals.length, "signal")} as of ${backlog.asOf}`),
    backlog.signals.length === 0 && html("p", {}, "The advisor found nothing to change."),
    list,
    paged(list, backlog.signals, 10, signalEntry),
    notices.length > 0 && html("details", { class: "more" }, about, notices),
  );
}
