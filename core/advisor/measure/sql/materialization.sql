-- Tables that might be incremental, and views that might be tables.

CREATE OR REPLACE TEMP TABLE rebuilt_tables AS
WITH days AS (
  SELECT node_id, relation, since, day, sum(queries) AS rebuilds, sum(seconds) AS seconds,
         max(longest_seconds) AS longest_seconds, max(rows_inserted) AS row_count
  FROM model_days LEFT JOIN window_starts ON name = 'incremental:' || node_id
  WHERE kind = 'rebuild' AND own AND succeeded AND day >= days_ago($incremental_days) AND is_after(day, since) GROUP BY ALL
), totals AS (
  SELECT node_id, relation, since, count(*) AS rebuild_days, sum(seconds) / sum(rebuilds) AS avg_build_s,
         round(sum(rebuilds) / days_covered('query_history', $incremental_days, since := next_midnight(since)), 2)
           AS builds_per_day,
         max(longest_seconds) AS max_build_s, arg_min(row_count, day) AS first_rows, arg_max(row_count, day) AS last_rows
  FROM days GROUP BY node_id, relation, since
)
SELECT totals.*, warehouse, size_step, size_gb, size_gb * builds_per_day AS gb_per_day,
       CASE WHEN rebuild_days >= $incremental_min_rebuild_days AND first_rows <= last_rows
            THEN round(ratio(first_rows, last_rows), 4) END AS redundancy
FROM totals JOIN models USING (node_id, relation) WHERE materialization = 'table' AND in_scope;

CREATE OR REPLACE TEMP MACRO is_time_type(type) AS regexp_matches(type, '^(DATE|TIMESTAMP)');

CREATE OR REPLACE TEMP TABLE key_candidates AS
WITH named AS (
  SELECT relation, name, ordinal,
         CASE WHEN lower(name) IN ('surrogate_key', 'primary_key') THEN 1 WHEN suffix(lower(name), '_sk') THEN 2
              WHEN lower(name) = 'id' THEN 3 WHEN suffix(lower(name), '_id') THEN 4
              WHEN suffix(lower(name), '_key') THEN 5 END AS preference,
         regexp_matches(type, '^(NUMBER|NUMERIC|DECIMAL|\w*INT|TEXT|VARCHAR|CHAR|STRING)') AS plain_type
  FROM columns
  WHERE relation IN (SELECT relation FROM rebuilt_tables) AND NOT regexp_matches(type, '^(DATE|TIMESTAMP|FLOAT|DOUBLE|REAL|BOOL)')
)
SELECT relation, name, row_number() OVER (PARTITION BY relation ORDER BY preference, NOT plain_type, ordinal, name) AS place
FROM named WHERE preference IS NOT NULL QUALIFY place <= 3;

CREATE OR REPLACE TEMP TABLE incremental_metrics AS
WITH watermarks AS (
  SELECT relation, arg_min(name, (
           CASE WHEN regexp_matches(name, '(?i)updated_at|modified_at') THEN 1
                WHEN regexp_matches(name, '(?i)loaded_at|ingested_at|inserted_at|synced_at') THEN 2
                WHEN regexp_matches(name, '(?i)created_at|event_date|event_time') THEN 3 ELSE 4 END, ordinal, name)) AS watermark
  FROM columns WHERE is_time_type(type) AND relation IN (SELECT relation FROM rebuilt_tables) GROUP BY ALL
), keys AS (
  SELECT candidates.relation, arg_min(candidates.name, (valid IS NOT TRUE, valid IS FALSE, place)) AS unique_key,
         CASE WHEN bool_or(valid) THEN 'validated' WHEN bool_or(NOT valid) THEN 'invalid' ELSE 'unprobed' END AS key_state
  FROM key_candidates AS candidates
  LEFT JOIN key_probes AS probes ON probes.relation = candidates.relation AND upper(probes.name) = upper(candidates.name)
  GROUP BY ALL
), changes AS (
  SELECT node_id, relation, sum(queries) FILTER (kind = 'insert') AS inserts, sum(queries) FILTER (kind = 'delete') AS deletes,
         sum(queries) FILTER (kind IN ('update', 'merge')) AS updates
  FROM dml_days WHERE day >= days_ago($incremental_days) GROUP BY ALL
)
SELECT rebuilt_tables.*, watermark, watermark IS NOT NULL AS has_watermark, unique_key, coalesce(key_state, 'none') AS key_state,
       coalesce(inserts, 0) AS inserts, coalesce(updates, 0) AS updates, coalesce(deletes, 0) AS deletes,
       has_watermark AND EXISTS (
         FROM graph_models AS model WHERE model.node_id = rebuilt_tables.node_id
           AND list_has_any(string_split(traceable, chr(10)), ['*', lower(watermark)])) AS keeps_days_apart
FROM rebuilt_tables LEFT JOIN watermarks USING (relation) LEFT JOIN keys USING (relation)
LEFT JOIN changes USING (node_id, relation);

-- The tables that depend on each view directly, or through views and ephemerals only.
CREATE OR REPLACE TEMP TABLE chains AS
WITH RECURSIVE reached (view_id, node_id, hops) AS (
  SELECT parent, child, 1 FROM graph_edges JOIN graph_models ON node_id = parent WHERE materialization = 'view'
  UNION
  SELECT view_id, child, hops + 1 FROM reached JOIN graph_models USING (node_id) JOIN graph_edges ON parent = node_id
  WHERE materialization IN ('view', 'ephemeral')
)
SELECT view_id, node_id AS table_id, min(hops) AS hops FROM reached JOIN graph_models USING (node_id)
WHERE materialization IN ('table', 'incremental') GROUP BY ALL;

CREATE OR REPLACE TEMP TABLE view_metrics AS
WITH views AS (
  SELECT node_id, relation, warehouse, size_step, since, scale('query_history', $view_days, next_midnight(since)) AS scale
  FROM models LEFT JOIN window_starts ON name = 'view:' || node_id WHERE materialization = 'view' AND in_scope
), reading AS (
  SELECT node_id, relation, sum(reads) AS reads, sum(seconds) / sum(reads) AS mean_read_s,
         gigabytes(sum(bytes_scanned)) AS gb_scanned, ['high', 'medium', 'low'][max(doubt)] AS attribution
  FROM read_days JOIN views USING (node_id, relation)
  WHERE day >= days_ago($view_days) AND is_after(day, since) GROUP BY ALL
), builds AS (
  SELECT node_id, relation, day, sum(queries) FILTER (evaluates_model) AS evaluations,
         sum(seconds) FILTER (evaluates_model) AS seconds, sum(queries) FILTER (kind = 'view') AS creations
  FROM model_days WHERE day >= days_ago($view_days) AND own GROUP BY ALL
), downstream AS (
  SELECT view_id AS node_id, sum(evaluations) AS downstream_builds, sum(seconds) AS downstream_s
  FROM chains JOIN builds ON builds.node_id = table_id JOIN models USING (node_id, relation)
  LEFT JOIN window_starts ON name = 'view:' || view_id
  WHERE in_scope AND is_after(day, since) GROUP BY ALL
), created AS (
  SELECT node_id, relation, sum(creations) AS view_builds FROM builds JOIN views USING (node_id, relation)
  WHERE is_after(day, since) GROUP BY ALL
), counted AS (
  SELECT node_id, relation, warehouse, size_step, since, attribution, mean_read_s,
         days_covered('query_history', $view_days) AS days_covered,
         coalesce(reads, 0) * scale AS reads, coalesce(gb_scanned, 0) * scale AS gb_scanned,
         coalesce(downstream_builds, 0) * scale AS downstream_builds, coalesce(downstream_s, 0) * scale AS downstream_s,
         greatest(view_builds * scale, 1) AS view_builds, coalesce(probe_s, mean_read_s, 0) AS recompute_s, downstream_tables
  FROM views LEFT JOIN reading USING (node_id, relation) LEFT JOIN downstream USING (node_id)
  LEFT JOIN created USING (node_id, relation)
  LEFT JOIN (SELECT relation, max(seconds) AS probe_s FROM view_probes GROUP BY ALL) USING (relation)
  LEFT JOIN (SELECT view_id AS node_id, string_agg(hops || ' ' || table_id, chr(10) ORDER BY hops, table_id) AS downstream_tables
             FROM chains GROUP BY ALL) USING (node_id)
)
SELECT *, downstream_tables IS NOT NULL AS in_chain, reads * mean_read_s AS view_score,
       greatest(reads + downstream_builds - view_builds, 0) * recompute_s AS net_s,
       regexp_matches(split_part(node_id, '.', 3), '(?i)^(stg|stage|staging)_') OR contains(schema_of(relation), 'STAGING')
         AS staging
FROM counted;
