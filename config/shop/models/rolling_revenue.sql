-- Each batch also reads the six days before it. So when a day of daily_sales is restated, a week of this is due.
{{ config(
    materialized='incremental',
    incremental_strategy='microbatch',
    event_time='day',
    batch_size='day',
    begin='2024-01-01',
    end='2024-02-01',
    reads={'daily_sales': '6 days'},
) }}

select day, sum(sum(revenue)) over (order by day range interval 6 days preceding) as revenue_7d
from {{ ref('daily_sales') }}
group by day
