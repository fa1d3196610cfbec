-- The lines that `sluice run` appends. One that a kill cut short is passed over.

-- section: table
CREATE OR REPLACE TEMP TABLE logged_runs (
  format_version INTEGER, start_time TIMESTAMP, invocation_id VARCHAR, node_id VARCHAR, materialization VARCHAR,
  strategy VARCHAR, tuning VARCHAR, split_by VARCHAR, succeeded BOOLEAN, mode VARCHAR, workers INTEGER,
  delete_waits BOOLEAN, row_count BIGINT, batches BIGINT, queries BIGINT, seconds DOUBLE, evaluate_seconds DOUBLE,
  wait_seconds DOUBLE, publish_seconds DOUBLE, spool_errors INTEGER, out_of_spool VARCHAR[],
  split VARCHAR, reloaded BOOLEAN, edit VARCHAR, source VARCHAR, loaded STRUCT(id VARCHAR, n BIGINT, s DOUBLE)[]);
SET VARIABLE run_columns = (SELECT json_group_object(column_name, column_type)::VARCHAR FROM (DESCRIBE logged_runs));

-- section: read
INSERT INTO logged_runs BY NAME
SELECT unnest(from_json(json, getvariable('run_columns')))
FROM read_ndjson_objects(getvariable('run_log'), ignore_errors = true) WHERE json IS NOT NULL;
