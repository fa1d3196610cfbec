sluice_library(
  sluice_run
  SOURCES catalog.cpp
          job_loader.cpp
          job_queue.cpp
          job_work.cpp
          lease.cpp
          model_run.cpp
          model_sql.cpp
          owner.cpp
          results.cpp
          runner.cpp
          scheduler.cpp
          session_pool.cpp
          state_names.cpp
          status.cpp
          survey.cpp
          target.cpp
          warehouse.cpp
  PUBLIC sluice_plan sluice_host)
