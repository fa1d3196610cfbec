sluice_library(
  sluice_html
  SOURCES batch_states.cpp page.cpp
  PUBLIC sluice_advisor sluice_report)
# The scripts are joined in this order.
sluice_embed(
  page_files.inc
  FROM "${CMAKE_CURRENT_SOURCE_DIR}"
  FILES page.html page.css elements.js summary.js journal.js timeline.js calendar.js graph.js advice.js main.js)
