sluice_library(
  sluice_write
  SOURCES batch_writer.cpp dbt_writer.cpp destination.cpp emptied_batches.cpp history_writer.cpp job_records.cpp job_result.cpp kept_rows.cpp
          key_writer.cpp moved_keys.cpp purge_guard.cpp range_writer.cpp row_saver.cpp view.cpp whole_writer.cpp window_reload.cpp
          writer.cpp
  PUBLIC sluice_row_sources)
