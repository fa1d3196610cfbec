-- AI spend by service, by model and function, by query tag, and by agent. None of it belongs to a project.

-- Credits in seven days. The week before is unknown unless the facts cover all of it.
CREATE OR REPLACE TEMP MACRO this_week(credits, moment) AS
  coalesce(sum(credits) FILTER (moment >= days_ago(7)), 0) * 7 / days_covered('any', 7);
CREATE OR REPLACE TEMP MACRO last_week(credits, moment) AS
  CASE WHEN days_between('any', days_ago(14), days_ago(7)) = 7
       THEN coalesce(sum(credits) FILTER (moment >= days_ago(14) AND moment < days_ago(7)), 0) END;

CREATE OR REPLACE TEMP TABLE ai_service_metrics AS
SELECT service AS entity, since, sum(credits) AS total_credits, count(DISTINCT start_time::DATE) AS active_days,
       this_week(credits, start_time) AS recent_credits, last_week(credits, start_time) AS prior_credits,
       ratio(recent_credits, prior_credits) AS growth, total_credits / active_days * 365 AS annual_credits
-- Growth needs the week before a fix, so this window does not start again at a fix.
FROM metering_history, (SELECT NULL::TIMESTAMP AS since)
WHERE start_time >= days_ago($ai_days) AND credits > 0
  -- Snowflake often adds and renames these services, and older rows keep the older names.
  AND regexp_matches(service, '^(AI_|CORTEX_|SNOWFLAKE_(COCO|COWORK|INTELLIGENCE))')
GROUP BY service, since;

CREATE OR REPLACE TEMP TABLE ai_function_metrics AS
WITH calls AS (
  SELECT entity, by_tag, since, query_id, min(start_time)::DATE AS day, sum(credits) AS credits,
         sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens
  FROM (SELECT *, unnest([model_function, model_function || '/' || tag]) AS entity, unnest([false, true]) AS by_tag
        FROM cortex_ai_functions_usage_history WHERE start_time >= days_ago($ai_days))
  LEFT JOIN window_starts ON name = 'ai:' || entity WHERE is_after(start_time, since) GROUP BY ALL
), totals AS (
  SELECT entity, by_tag, since, count(*) AS queries, count(*) / count(DISTINCT day) AS calls_per_day,
         sum(credits) * scale('any', $ai_days, since) AS credits, avg(input_tokens) AS input_tokens,
         avg(output_tokens) AS output_tokens
  FROM calls GROUP BY entity, by_tag, since
)
SELECT *, ratio(input_tokens, output_tokens) AS token_ratio, credits / days_covered('any', $ai_days) * 365 AS annual_credits
FROM totals;

CREATE OR REPLACE TEMP TABLE ai_agent_metrics AS
WITH days AS (
  SELECT agent AS entity, since, start_time::DATE AS day, sum(credits) AS day_credits,
         count(DISTINCT request_id) AS requests, count(DISTINCT user_id) AS users
  FROM cortex_agent_usage_history LEFT JOIN window_starts ON name = 'ai:' || agent
  WHERE start_time >= days_ago($ai_days) AND is_after(start_time, since) GROUP BY ALL
), agents AS (
  SELECT entity, since, sum(day_credits) * scale('any', $ai_days, since) AS credits, sum(requests) AS requests,
         nullif(max(users), 0) AS most_users, avg(ratio(day_credits, requests)) AS credits_per_request,
         CASE WHEN is_after(days_ago(14), since) THEN ratio(this_week(day_credits, day), last_week(day_credits, day)) END AS growth
  FROM days GROUP BY entity, since
)
SELECT *, credits * 360 / days_covered('any', $ai_days) AS annual_credits,
       ratio(credits_per_request, (SELECT median(credits_per_request) FROM agents WHERE requests > $ai_agent_min_requests))
         AS times_median
FROM agents;
