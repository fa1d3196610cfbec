function drawPage(data) {
  const { run } = data;
  const nodes = graphNodes(data);
  const timeline = run && new Timeline(run);
  document.title = `${data.project}: Sluice report`;
  setChildren(
    document.querySelector("main"),
    heading(data),
    run ? figures(run) : data.runProblem && notice("The last run is not shown.", data.runProblem),
    run && failuresSection(run),
    problemsSection(data),
    timeline?.lanes.length > 0 && timelineSection(timeline),
    calendarSection(data),
    recentRunsSection(data.recentRuns),
    graphSection(nodes),
    modelsSection(nodes),
    (run || data.runProblem) && adviceSection(data),
    html("footer", { class: "quiet" }, "Sluice report", run?.id && ` of run ${run.id}`),
  );
  // These need the page's width.
  timeline?.draw();
  addEventListener("resize", () => timeline?.draw());
  const focus = document.querySelector(".node[aria-current]");
  const frame = focus?.closest(".graph");
  frame?.scrollTo(focus.offsetLeft - frame.clientWidth / 3, focus.offsetTop - frame.clientHeight / 2);
}

drawPage(JSON.parse(document.getElementById("data").textContent));
