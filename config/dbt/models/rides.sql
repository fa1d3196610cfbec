-- Made-up rides, one every seven minutes for the first ten days of 2024.
{{ config(materialized='table', event_time='started_at') }}

select
  n as ride_id,
  timestamp '2024-01-01' + to_minutes(n * 7) as started_at,
  1 + n % 4 as station_id,
  {{ var('bike_kinds') }}[1 + n % 3] as kind,
  n * 13 % 45 as minutes
from range(2057) as numbers (n)
