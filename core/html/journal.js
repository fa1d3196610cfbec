// What the warehouse remembers of earlier runs: what is wrong, and how the last few went.

/** The failures of the run that is shown have cards of their own. */
function problemsSection({ problems, run }) {
  const isShown = ({ kind, name }) =>
    kind === "failed" && run?.models.some((model) => model.name === name && model.status === "error");
  const rest = problems.filter((problem) => !isShown(problem));
  if (rest.length === 0) return null;
  const card = ({ name, kind, message, last_success: lastSuccess, command }) =>
    html(
      "article",
      { class: "problem" },
      html("h3", {}, badge(kind === "failed" ? "error" : "cancelled", `${name}: ${kind}`)),
      html("p", {}, prose(message)),
      html(
        "p",
        { class: "quiet" },
        lastSuccess && `Last succeeded ${lastSuccess.replace("T", " ").replace("Z", " UTC")}. `,
        command && html("code", {}, command),
      ),
    );
  const list = html("div");
  return section("problems", "What is wrong", null, list, paged(list, rest, 5, card));
}

function recentRunsSection(runs) {
  if (runs.length === 0) return null;
  const amount = (text) => html("td", { class: "amount" }, text);
  const row = (run) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, run.startedAt),
      html("td", {}, badge(run.success ? "success" : run.failures > 0 ? "error" : "cancelled")),
      html("td", {}, html("code", {}, run.id)),
      amount(run.failures > 0 ? `${number(run.failures)} of ${number(run.models)} failed` : number(run.models)),
      amount(number(run.rows)),
      amount(duration(run.elapsed)),
      html("td", { class: "notes" }, run.command),
    );
  const titles = ["Started", "Result", "Request", "Models", "Rows", "Time", "Command"];
  const title = (text, i) => html("th", { scope: "col", class: i >= 3 && i <= 5 && "amount" }, text);
  const table = html("table", {}, html("thead", {}, html("tr", {}, titles.map(title))), html("tbody", {}, runs.map(row)));
  return section("runs", "Recent runs", null, html("div", { class: "scrolls" }, table));
}
