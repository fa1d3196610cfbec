sluice_library(
  sluice_plan
  SOURCES columns.cpp due.cpp edits.cpp fan_out.cpp findings.cpp fingerprints.cpp forecast.cpp hooks.cpp input_changes.cpp
          kept_rows.cpp leftovers.cpp load_method.cpp mode.cpp model_facts.cpp model_sql.cpp old_loads.cpp partition.cpp planner.cpp purge.cpp reach.cpp reloads.cpp run_order.cpp
          schema_change.cpp sharing.cpp staleness.cpp stray_rows.cpp timed_inputs.cpp
          tracking.cpp undo.cpp upstream.cpp warnings.cpp
  PUBLIC sluice_project sluice_ledger)
