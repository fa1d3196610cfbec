-- How a seed's text becomes numbers, dates and times. `v` is a field without its surrounding blanks, and `point` is the
-- decimal separator. A conversion gives NULL if the field is spelled another way, or would lose a digit.

-- One mark groups all of a number's digits, so the comma in 1 234,567 can only be its point.
CREATE MACRO grouped_digits(point) AS
  '[1-9]\d{0,2}(([' || translate(point, '.,', ',.') || ']\d{3})+|([''’]\d{3})+|([ \x{A0}\x{202F}]\d{3})+)';
CREATE MACRO number_pattern(whole, point, exponent) AS
  '((' || whole || ')(' || exponent || ')?|(' || whole || ')?[' || point || ']\d+([eE][-+]?\d{1,3})?)';
-- 007, +4917 and 12E3 are codes, unless their column is declared to be a number.
CREATE MACRO is_number(v, point) AS
  regexp_full_match(v, '[-−]?' || number_pattern('0|[1-9]\d*|' || grouped_digits(point), point, '[eE][-+]\d{1,3}'));
CREATE MACRO is_declared_number(v, point) AS
  regexp_full_match(v, '[-−+]?' || number_pattern('\d+|' || grouped_digits(point), point, '[eE][-+]?\d{1,3}'));
CREATE MACRO has_unit(v) AS regexp_full_match(v, '-?[$€£¥] ?-?\d[\d.,]*|-?\d[\d.,]*( ?[$€£¥%]| [A-Za-z]{1,3})');

-- The number as SQL spells it, which is `n` below.
CREATE MACRO sql_number(v, point) AS
  lower(replace(regexp_replace(replace(v, '−', '-'), '[^-+\deE' || point || ']', '', 'g'), point, '.'));
CREATE MACRO exponent(n) AS coalesce(TRY_CAST(split_part(n, 'e', 2) AS INTEGER), 0);
CREATE MACRO whole_digits(n) AS greatest(0, length(regexp_extract(n, '^[-+]?0*(\d*)', 1)) + exponent(n));
CREATE MACRO written_scale(n) AS greatest(0, length(regexp_extract(n, '\.(\d*)', 1)) - exponent(n));
CREATE MACRO needed_scale(n) AS greatest(0, length(rtrim(regexp_extract(n, '\.(\d*)', 1), '0')) - exponent(n));

-- No float holds 0.1 exactly, so it only has to give the same digits back. Programs write doubles with up to 17.
CREATE MACRO significant_digits(n) AS length(trim(regexp_replace(n, 'e.*|\D', '', 'g'), '0'));
CREATE MACRO fits_real(n) AS isfinite(TRY_CAST(n AS REAL)) AND TRY_CAST(n AS REAL)::VARCHAR::DOUBLE = TRY_CAST(n AS DOUBLE);
CREATE MACRO fits_double(n) AS
  isfinite(TRY_CAST(n AS DOUBLE)) AND significant_digits(n) <= 17 AND (TRY_CAST(n AS DOUBLE) = 0) = (significant_digits(n) = 0)
  AND coalesce(TRY_CAST(TRY_CAST(n AS DOUBLE) AS HUGEINT) = TRY_CAST(n AS HUGEINT) OR NOT regexp_full_match(n, '[-+]?\d+'), true);

CREATE MACRO as_boolean(v) AS
  CASE WHEN lower(v) IN ('true', 't', 'yes', 'y', '1') THEN true WHEN lower(v) IN ('false', 'f', 'no', 'n', '0') THEN false END;

CREATE MACRO date_text(v) AS regexp_replace(v, ',?[T ]+\d\d?:\d\d.*$', '');
CREATE MACRO has_year_last(v) AS regexp_full_match(date_text(v), '\d\d?[-/.]\d\d?[-/.]\d{4}');
-- Exports write the year 0000 for no date, which DuckDB would read as 1 BC.
CREATE MACRO parse_date(v, pattern, formats) AS
  CASE WHEN regexp_full_match(date_text(v), pattern)
       THEN list_filter([try_strptime(date_text(v), formats)::DATE], lambda d: year(d) > 0)[1] END;
CREATE MACRO day_first(v) AS parse_date(v, '\d\d?[-/.]\d\d?[-/.]\d{4}', ['%d/%m/%Y', '%d.%m.%Y', '%d-%m-%Y']);
CREATE MACRO month_first(v) AS parse_date(v, '\d\d?[-/.]\d\d?[-/.]\d{4}', ['%m/%d/%Y', '%m.%d.%Y', '%m-%d-%Y']);
CREATE MACRO unambiguous_date(v) AS
  parse_date(v, '\d{4}[-/]\d\d?[-/]\d\d?|(\d\d?[ -][A-Za-z]+[ -]|[A-Za-z]+ \d\d?, )\d{4}',
             ['%Y-%m-%d', '%Y/%m/%d', '%d %b %Y', '%d %B %Y', '%d-%b-%Y', '%b %d, %Y', '%B %d, %Y']);
-- With %Y, DuckDB would read 24 as the year 0024.
CREATE MACRO date_in_format(v, format) AS parse_date(v, if(contains(format, '%Y'), '.*\d{4}.*', '.*\d.*'), [format]);

CREATE MACRO time_text(v) AS regexp_extract(v, '(^|[T ])(\d\d?:\d\d.*)$', 2);
-- On a 24-hour clock, with any offset. A date alone is at midnight.
CREATE MACRO clock_time(v) AS
  CASE WHEN time_text(v) = '' THEN '00:00'
       WHEN time_text(v) ILIKE '%m'
         THEN strftime(try_strptime(upper(replace(time_text(v), ' ', '')), ['%I:%M%p', '%I:%M:%S%p']), '%H:%M:%S')
       ELSE regexp_replace(regexp_replace(time_text(v), ' ?(Z|UTC)$', '+00'), '^(\d+:\d\d) ?([-+])', '\1:00\2') END;
CREATE MACRO offset_pattern() AS '( ?(Z|UTC|[-+](0\d|1[0-5])(:?[0-5]\d)?))';
CREATE MACRO has_offset(v) AS regexp_full_match(time_text(v), '.+' || offset_pattern());
CREATE MACRO is_midnight(v) AS regexp_full_match(clock_time(v), '00?:00(:00(\.0+)?)?');
CREATE MACRO fits_time(v, ending, scale) AS
  regexp_full_match(clock_time(v), '([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?' || ending)
  AND length(rtrim(regexp_extract(v, ':\d\d\.(\d+)', 1), '0')) <= scale;

-- This optimizer compares each column's expression with every other's, which takes a minute for 2,000 columns.
SET disabled_optimizers = 'common_subexpressions';

-- A row for each field, so that a query on one column does not read all the others.
CREATE TABLE seed_cells AS
SELECT generate_subscripts(fields, 1) AS col, line, unnest(fields) AS raw FROM seed_text ORDER BY col;

-- How many of each column's values have each form, in the order of the struct Counts. A blank field is no value.
CREATE TEMP VIEW seed_counts AS
SELECT col, count(*), count_if(is_number(v, '.')), count_if(is_number(v, ',')), count_if(lower(v) IN ('true', 'false')),
       count_if(regexp_full_match(v, '\w+[-/. ]\w+[-/., ]+\d+.*')), count_if(regexp_full_match(v, '-?(0|[1-9]\d*)(\.\d+)?')),
       count_if(CASE WHEN regexp_full_match(v, '\d{4}-\d\d-\d\d([T ]([01]\d|2[0-3]):\d\d:\d\d(\.\d{1,6})?)?')
                     THEN v >= '0001' AND TRY_CAST(v AS TIMESTAMP) IS NOT NULL ELSE false END),
       count_if(contains(v, ':')), max(strlen(ltrim(split_part(v, '.', 1), '-0'))), max(strlen(split_part(v, '.', 2)))
FROM (SELECT col, trim(raw) AS v FROM seed_cells) WHERE v <> '' GROUP BY col;
