sluice_library(
  sluice_run
  SOURCES audits.cpp
          catalog.cpp
          job_loader.cpp
          job_queue.cpp
          job_work.cpp
          lease.cpp
          listing.cpp
          model_rows.cpp
          model_run.cpp
          owner.cpp
          pieces.cpp
          read_ahead.cpp
          recipe_rows.cpp
          results.cpp
          row_source.cpp
          runner.cpp
          scheduler.cpp
          session_pool.cpp
          spool_gate.cpp
          state_names.cpp
          status.cpp
          survey.cpp
          target.cpp
          warehouse.cpp
          workbench.cpp
  PUBLIC sluice_plan sluice_prepare sluice_host)
