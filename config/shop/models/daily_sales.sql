-- Each batch reads one day of orders, and replaces that day here.
{{ config(
    materialized='incremental',
    incremental_strategy='microbatch',
    event_time='day',
    batch_size='day',
    begin='2024-01-01',
    end='2024-02-01',
) }}

select cast(ordered_at as date) as day, region, count(*) as orders, sum(amount) as revenue
from {{ ref('orders') }}
group by 1, 2
