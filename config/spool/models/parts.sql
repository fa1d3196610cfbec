-- 30 subtypes. One holds twice the spool, and two differ only by a leading space.
{{ config(materialized='table') }}

select
    n as part_id,
    case when n < 20000 then 'fastener' when n % 29 = 0 then ' type 1' else 'type ' || n % 29 end as subtype,
    '  part ' || n as name,
    n % 7 as qty,
    cast(n % 500 / 4 as decimal(8, 2)) as price,
    strftime(date '2024-01-01' + cast(n % 365 as integer), '%d/%m/%Y') as received,
    repeat('x', 100) as notes
from range(100000) as numbers(n)
