sluice_library(
  sluice_plan
  SOURCES columns.cpp due.cpp fan_out.cpp forecast.cpp hooks.cpp load_method.cpp mode.cpp partition.cpp planner.cpp
          run_order.cpp schema_change.cpp
          separable.cpp sharing.cpp staleness.cpp stray_rows.cpp time_lineage.cpp upstream.cpp warnings.cpp
          checks.cpp hidden_inputs.cpp input_changes.cpp tracking.cpp
  PUBLIC sluice_project sluice_ledger)
