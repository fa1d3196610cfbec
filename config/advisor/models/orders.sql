{{ config(materialized='table') }}

select order_id, max(updated_at) as updated_at from {{ source('raw', 'orders') }}
group by order_id
