sluice_library(
  sluice_run
  SOURCES confirmation.cpp graph_run.cpp job_dispatcher.cpp job_queue.cpp journal.cpp model_hooks.cpp model_run.cpp preflight.cpp
          probes.cpp results.cpp runner.cpp scheduler.cpp table_reuse.cpp timings.cpp window_feed.cpp
  PUBLIC sluice_recipe sluice_reuse sluice_write)
