// The advisor's backlog.

function adviceSection() {
  return null;
}
