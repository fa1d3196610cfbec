-- Stands in for a raw table: one synthetic sale for each day, region and product.
-- Teradata wants a FROM in each branch of a UNION, and takes a column's type from the first branch.
{{ config(materialized='table', event_time='sale_date', primary_index='sale_id') }}

with one_row as (select 1 as n),

sale_days as (
    select 1 as day_number, date '2024-02-27' as sale_date from one_row
    union all select 2, date '2024-02-28' from one_row
    union all select 3, date '2024-02-29' from one_row
    union all select 4, date '2024-03-01' from one_row
),

regions as (
    select 1 as region_number, cast('north' as varchar(10)) as region from one_row
    union all select 2, 'south' from one_row
),

products as (
    select 1 as product_number, cast(19.99 as decimal(8, 2)) as price from one_row
    union all select 2, 0.05 from one_row
    union all select 3, 250.00 from one_row
)

select
    cast(day_number * 100 + region_number * 10 + product_number as integer) as sale_id,
    sale_date,
    region,
    cast(price * (day_number + region_number) as decimal(10, 2)) as amount
from sale_days
cross join regions
cross join products
