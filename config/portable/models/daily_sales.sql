-- Each batch reads one day of sales. Sluice picks the mode that suits the target's locks; `sluice plan` says which.
{{ config(
    materialized='incremental',
    incremental_strategy='microbatch',
    event_time='sale_date',
    batch_size='day',
    begin='2024-02-27',
    end='2024-03-02',
) }}

with paid as (select sale_date, region, amount from {{ ref('sales') }} where amount > 0.10)

select sale_date, region, cast(count(*) as integer) as sale_count, cast(sum(amount) as decimal(12, 2)) as revenue
from paid
group by sale_date, region
