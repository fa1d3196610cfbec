{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='day', schema='marts') }}

with takings as (
  select day, district, sum(revenue) as revenue
  from {{ ref('station_days') }}
  join {{ ref('stations') }} using (station_id)
  group by all
)

-- Both subqueries see one day, because a batch reads only its window of an input that has an event_time.
select
  *,
  (select count(*) from {{ all_rides() }}) as rides_in_city,
  (select max(minutes) from {{ ref('paid_rides') }}) as longest_ride
from takings
