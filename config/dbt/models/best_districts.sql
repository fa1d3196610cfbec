{{ config(alias='ranking') }}

select district, sum(revenue) as revenue, rank() over (order by sum(revenue) desc) as place
from {{ ref('district_days') }}
group by district
