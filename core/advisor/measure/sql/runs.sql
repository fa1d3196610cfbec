-- What Sluice's own runs show, on any warehouse. Only the runs since a model's settings last changed describe it.

CREATE OR REPLACE TEMP TABLE run_metrics AS
WITH recent AS (
  SELECT runs.*, relation, since, reads_itself, runs.tuning = models.tuning AS same_tuning,
         runs.materialization = 'table' AND models.materialization = 'table' AND succeeded
           AND reloaded IS NULL AS is_rebuild,
         same_tuning AND delete_waits AND workers > 1 AND mode <> 'staged' AS can_wait,
         same_tuning AND runs.strategy = 'microbatch' AND succeeded AS by_time
  FROM model_runs AS runs JOIN models USING (node_id) JOIN graph_models USING (node_id)
  LEFT JOIN window_starts ON window_starts.name = 'runs:' || node_id
  WHERE main AND in_scope AND start_time >= days_ago($run_days) AND is_after(start_time, since)
), batch_loads AS (
  SELECT node_id, batch.s, batch.n = lag(batch.n) OVER (PARTITION BY node_id, batch.id ORDER BY start_time) AS is_same
  FROM recent, unnest(loaded) AS each_batch(batch) WHERE same_tuning AND succeeded AND source <> ''
), reloaded AS (
  SELECT node_id, count(is_same) AS reloads, avg(is_same::INTEGER) AS same_share, sum(s) FILTER (is_same) AS same_s
  FROM batch_loads GROUP BY node_id
)
SELECT node_id, relation, since, reads_itself, count(*) AS runs,
       -- The log has every run since its first line.
       $as_of + 1 - greatest((SELECT min(start_time) FROM model_runs), days_ago($run_days), since)::DATE AS days_covered,
       count(*) FILTER (is_rebuild) AS rebuilds, avg(seconds) FILTER (is_rebuild) AS avg_build_s,
       arg_min(row_count, start_time) FILTER (is_rebuild) AS first_rows,
       arg_max(row_count, start_time) FILTER (is_rebuild) AS last_rows,
       CASE WHEN first_rows <= last_rows THEN round(ratio(first_rows, last_rows), 4) END AS redundancy,
       coalesce(bool_or(reloaded) OR bool_or(split NOT LIKE 'by range%'), false) AS is_split,
       arg_max(coalesce(edit, ''), start_time) FILTER (is_rebuild) AS last_edit,
       coalesce(last_edit, '') <> '' AND NOT is_split AS has_edit,
       arg_max(mode, start_time) AS mode, sum(wait_seconds) FILTER (can_wait) AS wait_s,
       ratio(wait_s, sum(evaluate_seconds + wait_seconds + publish_seconds) FILTER (can_wait)) AS wait_share,
       avg(queries) FILTER (by_time) AS queries_per_run,
       ratio(sum(batches) FILTER (by_time), sum(queries) FILTER (by_time)) AS batches_per_query,
       ratio(sum(evaluate_seconds) FILTER (by_time), sum(queries) FILTER (by_time)) AS seconds_per_query,
       count(*) FILTER (same_tuning AND spool_errors > 0) AS runs_out_of_spool,
       sum(spool_errors) FILTER (same_tuning) AS spool_errors, arg_max(workers, start_time) AS workers,
       arg_max(split_by, start_time) AS split_by, arg_max(source, start_time) AS source,
       any_value(reloads) AS reloads, any_value(same_share) AS same_share, any_value(same_s) AS same_s,
       array_to_string(list_sort(list_distinct(flatten(list(out_of_spool) FILTER (same_tuning))))[:5], ', ') AS partitions
FROM recent LEFT JOIN reloaded USING (node_id) GROUP BY node_id, relation, since, reads_itself;
