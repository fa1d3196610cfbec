{{ config(materialized='incremental', incremental_strategy='merge', unique_key='order_id') }}

select order_id, max(updated_at) as updated_at from {{ source('raw', 'orders') }}
{% if is_incremental() %}
where updated_at > (select max(updated_at) from {{ this }})
{% endif %}
group by order_id
