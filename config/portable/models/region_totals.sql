select region, cast(sum(sale_count) as integer) as sale_count, cast(sum(revenue) as decimal(12, 2)) as revenue
from {{ ref('daily_sales') }}
group by region
