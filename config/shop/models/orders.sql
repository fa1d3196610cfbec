-- Stands in for a raw table: one synthetic order every two minutes.
{{ config(materialized='table', event_time='ordered_at') }}

select
    n as order_id,
    timestamp '2024-01-01' + to_minutes(2 * n) as ordered_at,
    ['north', 'east', 'south', 'west'][n % 4 + 1] as region,
    cast(5 + n * 37 % 9500 / 100 as decimal(10, 2)) as amount
from range(31 * 720) as numbers(n)
