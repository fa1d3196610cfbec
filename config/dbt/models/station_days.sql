{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='day') }}

select
  date_trunc('day', started_at) as day,
  station_id,
  {% for kind in var('bike_kinds') -%}
    count(*) filter (where kind = '{{ kind }}') as {{ kind }}_rides,
  {% endfor -%}
  {{ in_euros('sum(fare_cents)') }} as revenue
from {{ ref('paid_rides') }}
group by all
