-- Loaded a day at a time. In each batch, orders holds only that day's rows.
{{ config(
    materialized='incremental',
    incremental_strategy='microbatch',
    event_time='day',
    batch_size='day',
    begin='2024-01-01',
    end='2024-01-15',
) }}

select cast(ordered_at as date) as day, count(*) as orders, sum(amount) as revenue
from {{ ref('orders') }}
group by 1
