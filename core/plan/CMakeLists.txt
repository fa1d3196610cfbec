sluice_library(
  sluice_plan
  SOURCES checks.cpp columns.cpp due.cpp edits.cpp fan_out.cpp forecast.cpp hidden_inputs.cpp hooks.cpp input_changes.cpp
          kept_rows.cpp leftovers.cpp load_method.cpp mode.cpp partition.cpp planner.cpp purge.cpp reach.cpp reloads.cpp run_order.cpp
          schema_change.cpp separable.cpp sharing.cpp staleness.cpp stray_rows.cpp time_lineage.cpp timed_inputs.cpp
          tracking.cpp upstream.cpp warnings.cpp
  PUBLIC sluice_project sluice_ledger)
