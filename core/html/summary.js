// The heading, the figures, the failures and the table of models.

function batchCount(jobs, status) {
  return sum(jobs, (job) => (!status || job.status === status ? job.batches : 0));
}

function verdict({ run, problems, recentRuns }) {
  if (!run && recentRuns.length === 0) return badge("idle", "No run to show");
  if (!run) return problems.length > 0 ? badge("error", counted(problems.length, "problem")) : badge("success", "All is well");
  if (run.success) return badge("success", "Succeeded");
  if (run.models.some((model) => model.status === "error")) return badge("error", "Failed");
  return badge("cancelled", "Not finished");
}

function heading(data) {
  const { run } = data;
  const facts = run
    ? [`Run of ${run.startedAt} ${data.timezone}`, `${run.target} (${run.adapter})`, counted(run.threads, "thread")]
    : [`As of ${data.now} ${data.timezone}`, `${data.target} (${data.adapter})`];
  if (run?.fullRefresh) facts.push("full refresh");
  return html(
    "header",
    { id: "heading" },
    html("h1", {}, data.project),
    verdict(data),
    data.emulated && html("span", { id: "emulated" }, "Emulated warehouse: timings are not a real service's"),
    html("p", {}, facts.join(" · ")),
  );
}

function figures(run) {
  const jobs = run.models.flatMap((model) => model.jobs);
  const figure = (name, value, detail) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, value), html("dd", { class: "quiet" }, detail));
  const progress = (name, count, success) => {
    const [all, good] = [count(), count("success")];
    const rest = ["error", "cancelled", "skipped"].filter((status) => count(status) > 0);
    const detail = rest.map((status) => `${number(count(status))} ${statuses.get(status).label}`).join(", ");
    const value = good === all ? number(all) : `${number(good)} of ${number(all)}`;
    return figure(name, value, detail || (all > 0 ? success : "none were due"));
  };
  const modelCount = (status) => run.models.filter((model) => !status || model.status === status).length;
  const evaluating = sum(jobs, (job) => job.evaluate);
  return html(
    "dl",
    { id: "figures" },
    progress("Models", modelCount, "all succeeded"),
    progress("Batches", (status) => batchCount(jobs, status), "all loaded"),
    figure("Rows", number(sum(run.models, (model) => model.rows)), "written"),
    figure("Elapsed", duration(run.elapsed), evaluating > 0 && `for ${duration(evaluating)} of batch queries`),
  );
}

/** One entry for each model and message, however many batches failed with it. */
function failureGroups(run) {
  return run.models.flatMap((model) => {
    const failed = model.jobs.filter((job) => job.status === "error" && job.error);
    const alike = [...groupBy(failed, (job) => job.error.message).values()];
    const groups = alike.map((jobs) => ({ model, jobs, error: jobs[0].error }));
    return model.error && model.status === "error" ? [{ model, jobs: [], error: model.error }, ...groups] : groups;
  });
}

function failureCard({ model, jobs, error }) {
  const idsShown = 12;
  const ids = jobs.slice(0, idsShown).map((job) => html("code", {}, job.id));
  const attempts = largest(jobs, (job) => job.attempts ?? 1);
  const facts = [error.kind, error.code && `code ${error.code}`, attempts > 1 && counted(attempts, "attempt")];
  const caption = jobs.length > 1 ? `Statement of ${jobs[0].id}` : "Statement";
  return html(
    "article",
    { class: "failure" },
    html(
      "header",
      {},
      html("h3", {}, badge("error", model.name)),
      jobs.length > 1 && html("span", {}, countedBatches(batchCount(jobs))),
      ids,
      jobs.length > idsShown && html("span", {}, `and ${number(jobs.length - idsShown)} more`),
      html("span", { class: "quiet last" }, facts.filter(Boolean).join(" · ")),
    ),
    html("pre", { class: "message" }, error.message),
    error.statement &&
      html("details", {}, html("summary", {}, caption), html("pre", { class: "statement" }, error.statement)),
    error.statementLeftOut && html("p", { class: "quiet" }, "The statement is in run_results.json."),
  );
}

function failuresSection(run) {
  const groups = failureGroups(run);
  if (groups.length === 0) return null;
  const list = html("div");
  const next = html("span", { class: "quiet" }, prose("`sluice retry` does what is left"));
  return section("failures", "Failures", next, list, paged(list, groups, 5, failureCard));
}

function modelNotes({ kind, result, ledger }) {
  const notes = [
    result?.note,
    ...(result?.warnings ?? []).map((warning) => `Warning: ${warning}`),
    ledger && !ledger.exists && "not built",
    ledger?.changed && `some rows were loaded with an earlier definition${ledger.outdated ? `: ${ledger.outdated}` : ""}`,
    !result?.warnings?.includes(ledger?.doubt) && ledger?.doubt,
    ledger?.rebuilding && "a rebuild is unfinished; `sluice retry` continues it",
    ledger?.holder && `held by ${ledger.holder}`,
  ];
  // A table says why it was reused or built, even if it ran no query of Sluice's.
  const reasons = result && (result.jobs.length || kind === "table") ? result.reasons : [];
  return [
    html("div", {}, prose(notes.filter(Boolean).join(" · "))),
    html("div", { class: "quiet" }, prose(reasons.join(" · "))),
  ];
}

function modelRow(node) {
  const { result } = node;
  const jobs = result?.jobs ?? [];
  const ran = result && result.status !== "skipped";
  const [all, loaded] = [batchCount(jobs), batchCount(jobs, "success")];
  const amount = (text) => html("td", { class: "amount" }, text);
  return html(
    "tr",
    {},
    html("th", { scope: "row" }, breakable(node.name)),
    html("td", {}, badge(node.status)),
    html("td", { class: "kind" }, [node.kind, all > 0 && result.mode].filter(Boolean).join(", ")),
    amount(all > 0 && (loaded === all ? number(all) : `${number(loaded)} of ${number(all)}`)),
    amount(ran && node.kind !== "view" && number(result.rows)),
    amount(ran && duration(result.elapsed)),
    html("td", { class: "notes" }, modelNotes(node)),
  );
}

function modelsSection(nodes) {
  const order = [...statuses.keys()];
  const elapsed = (node) => node.result?.elapsed ?? 0;
  const models = nodes.filter((node) => node.status !== "source");
  models.sort((a, b) => order.indexOf(a.status) - order.indexOf(b.status) || elapsed(b) - elapsed(a));

  const titles = ["Model", "Last run", "Kind", "Batches", "Rows", "Time", "Notes"];
  const title = (text, i) => html("th", { scope: "col", class: i >= 3 && i <= 5 && "amount" }, text);
  const content = html("div", { class: "scrolls" });
  const filter = nameFilter(models, (matching) => {
    const body = html("tbody");
    const table = html("table", {}, html("thead", {}, html("tr", {}, titles.map(title))), body);
    setChildren(content, table, paged(body, matching, 15, modelRow));
  });
  return section("models", "Models", filter, content);
}
