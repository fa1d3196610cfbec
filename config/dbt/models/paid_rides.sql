{{ config(materialized='ephemeral', event_time='started_at') }}

select *, 100 + 15 * minutes as fare_cents
from {{ all_rides() }}
where minutes >= 2
