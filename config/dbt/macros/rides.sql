{# A macro that returns a ref. Each batch still reads only its own day. #}
{% macro all_rides() %}
  {{ return(ref('rides')) }}
{% endmacro %}

{% macro in_euros(cents) -%}
  cast({{ cents }} / 100 as decimal(12, 2))
{%- endmacro %}
