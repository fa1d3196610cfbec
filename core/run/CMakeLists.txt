sluice_library(
  sluice_run
  SOURCES destination.cpp confirmation.cpp emptied_batches.cpp kept_rows.cpp moved_keys.cpp
          graph_run.cpp job_dispatcher.cpp job_queue.cpp job_records.cpp job_statements.cpp model_hooks.cpp
          model_run.cpp planning.cpp preflight.cpp purge_guard.cpp results.cpp runner.cpp
          scheduler.cpp timings.cpp window_feed.cpp
  PUBLIC sluice_recipe)
