-- Synthetic orders, one every ten minutes. Replace this with a source() of your own.
{{ config(materialized='table', event_time='ordered_at') }}

select
    n as order_id,
    timestamp '2024-01-01' + to_minutes(10 * n) as ordered_at,
    cast(10 + n * 13 % 90 as decimal(10, 2)) as amount
from range(14 * 144) as numbers(n)
