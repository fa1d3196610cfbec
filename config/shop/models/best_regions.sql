select region, sum(revenue) as revenue
from {{ ref('daily_sales') }}
group by region
