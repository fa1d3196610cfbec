// Sources and models from left to right. A large project shows the surroundings of one model at a time.

const graphSizes = { width: 188, height: 42, across: 240, down: 54, mostNodes: 40 };

/** Sources, then models with each after its inputs, then any that the run had and the project no longer has. */
function graphNodes(data) {
  const results = new Map(data.run?.models.map((model) => [model.name, model]));
  const ledgers = new Map(data.ledger?.map((model) => [model.name, model]));
  const names = new Set(data.models.map((model) => model.name));
  const removed = [...results.keys()]
    .filter((name) => !names.has(name))
    .map((name) => ({ name, kind: "removed", inputs: [] }));
  // With no run to show, the warehouse says how each model's last one ended.
  const failed = new Set(data.problems.filter(({ kind }) => kind === "failed").map(({ name }) => name));
  const recorded = (name) => {
    if (data.run || data.recentRuns.length === 0) return "idle";
    return failed.has(name) ? "error" : ledgers.get(name)?.exists ? "success" : "idle";
  };
  const nodes = [
    ...data.sources.map((name) => ({ name, status: "source", inputs: [] })),
    ...[...data.models, ...removed].map((model) => {
      const result = results.get(model.name);
      return { ...model, result, ledger: ledgers.get(model.name), status: result?.status ?? recorded(model.name) };
    }),
  ];
  for (const node of nodes) node.children = [];
  for (const node of nodes) {
    node.parents = node.inputs.map((index) => nodes[index]);
    for (const parent of node.parents) parent.children.push(node);
  }
  return nodes;
}

/** The node and its nearest ancestors and descendants. */
function lineage(focus, most) {
  const found = new Set([focus]);
  const queue = [[focus, "parents"], [focus, "children"]];
  for (const [node, direction] of queue) {
    for (const next of node[direction]) {
      if (found.has(next) || found.size >= most) continue;
      found.add(next);
      queue.push([next, direction]);
    }
  }
  return found;
}

/** Puts each node to the right of its inputs, and as nearly level with them as its column allows. */
function placeNodes(nodes) {
  const places = new Map();
  const placed = (others) => others.map((other) => places.get(other)).filter(Boolean);
  for (const node of nodes) places.set(node, { column: largest(placed(node.parents), (place) => place.column + 1) });
  // What has no inputs sits just before its first reader, which keeps edges short.
  for (const node of nodes.filter((each) => placed(each.parents).length === 0 && placed(each.children).length > 0)) {
    places.get(node).column = -largest(placed(node.children), (place) => -place.column, -Infinity) - 1;
  }
  const columns = [...groupBy(nodes, (node) => places.get(node).column)].sort((a, b) => a[0] - b[0]);
  for (const [, members] of columns) {
    const level = (node) => sum(placed(node.parents), (place) => place.row) / placed(node.parents).length || 0;
    const byLevel = members.map((node) => [level(node), node]).sort((a, b) => a[0] - b[0]);
    let free = 0;
    for (const [wanted, node] of byLevel) {
      places.get(node).row = Math.max(free, Math.floor(wanted));
      free = places.get(node).row + 1;
    }
  }
  return places;
}

function graphEdge(from, to) {
  const { width, height, across, down } = graphSizes;
  const [x1, y1] = [from.column * across + width, from.row * down + height / 2];
  const [x2, y2] = [to.column * across, to.row * down + height / 2];
  const gap = across - width;
  const bend = (xa, ya, xb, yb) => `C${(xa + xb) / 2} ${ya} ${(xa + xb) / 2} ${yb} ${xb} ${yb}`;
  const arrow = "m-5 -4l5 4l-5 4";
  if (to.column - from.column === 1) return `M${x1} ${y1}${bend(x1, y1, x2, y2)}${arrow}`;
  // A long edge runs between two rows, so that it does not seem to join the nodes that it passes.
  const lane = y1 + down / 2;
  return `M${x1} ${y1}${bend(x1, y1, x1 + gap, lane)}H${x2 - gap}${bend(x2 - gap, lane, x2, y2)}${arrow}`;
}

function drawGraph(nodes, focus, pick) {
  const { width, height, across, down } = graphSizes;
  const places = placeNodes(nodes);
  const edges = nodes
    .flatMap((node) => node.parents.map((parent) => [parent, node]))
    .filter(([parent]) => places.has(parent));
  const path = (look, some) =>
    svg("path", { class: look, d: some.map(([from, to]) => graphEdge(places.get(from), places.get(to))).join("") });
  const box = (node) => {
    const { column, row } = places.get(node);
    const hidden = [...node.parents, ...node.children].filter((other) => !places.has(other)).length;
    const facts = [statuses.get(node.status)?.label, node.kind, hidden > 0 && `+${number(hidden)}`];
    const detail = facts.filter(Boolean).join(" · ");
    return button([badge(node.status, html("span", {}, node.name)), html("small", {}, detail)], () => pick(node), {
      class: "node",
      "data-status": node.status,
      "aria-current": node === focus && "true",
      title: hidden > 0 ? `${node.name}, with ${counted(hidden, "neighbour")} not shown` : node.name,
      style: `left:${column * across}px;top:${row * down}px;width:${width}px;height:${height}px`,
    });
  };
  const all = [...places.values()];
  const size = {
    width: largest(all, (place) => place.column) * across + width,
    height: (largest(all, (place) => place.row) + 1) * down,
  };
  const near = edges.filter((edge) => edge.includes(focus));
  const lines = svg("svg", size, path("edges", edges), path("edges near", near));
  return html("div", { class: "canvas" }, lines, nodes.map(box));
}

function graphSection(nodes) {
  if (nodes.length === 0) return null;
  const large = nodes.length > graphSizes.mostNodes;
  const content = html("div", { class: "scrolls graph" });
  const scope = html("span", { class: "quiet first" });
  const show = (focus, whole) => {
    const near = whole ? null : lineage(focus, graphSizes.mostNodes);
    const shown = nodes.filter((node) => whole || near.has(node));
    scope.textContent = whole ? "" : `${number(shown.length)} of ${number(nodes.length)} nodes, around ${focus.name}`;
    setChildren(content, drawGraph(shown, focus, (node) => pick(node, !large)));
  };
  const pick = (node, whole) => {
    show(node, whole);
    content.querySelector("[aria-current]").focus();
  };
  if (!large) {
    show(null, true);
    return section("graph", "Graph", null, content);
  }

  const slowest = nodes.reduce((a, b) => ((b.result?.elapsed ?? 0) >= (a.result?.elapsed ?? 0) ? b : a));
  show(nodes.find((node) => node.status === "error") ?? slowest, false);
  const change = (event) => {
    const wanted = event.target.value.trim().toLowerCase();
    const named = (test) => nodes.find((node) => test(node.name.toLowerCase()));
    const found = named((name) => name === wanted) ?? named((name) => name.includes(wanted));
    if (found) pick(found, false);
    else scope.textContent = `No node's name contains ${wanted}`;
  };
  const search = html("input", { type: "search", placeholder: "Go to a model", "aria-label": "Go to a model", change });
  return section("graph", "Graph", [scope, search, button("Show all", () => show(null, true))], content);
}
