-- Gives a PostgreSQL database Snowflake's lock rule: UPDATE and DELETE hold a lock on the whole table until their
-- transaction ends, while INSERT and SELECT pass. It covers every table created afterwards, Sluice's own too.
CREATE SCHEMA table_locks;

CREATE FUNCTION table_locks.take() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  PERFORM pg_advisory_xact_lock(TG_RELID::bigint);
  RETURN NULL;
END $$;

CREATE FUNCTION table_locks.attach() RETURNS event_trigger LANGUAGE plpgsql AS $$
DECLARE
  created text;
BEGIN
  FOR created IN SELECT DISTINCT object_identity FROM pg_event_trigger_ddl_commands() WHERE object_type = 'table' LOOP
    EXECUTE format('CREATE TRIGGER table_lock BEFORE UPDATE OR DELETE ON %s '
                   'FOR EACH STATEMENT EXECUTE FUNCTION table_locks.take()', created);
  END LOOP;
END $$;

CREATE EVENT TRIGGER table_locks ON ddl_command_end WHEN TAG IN ('CREATE TABLE', 'CREATE TABLE AS', 'SELECT INTO')
  EXECUTE FUNCTION table_locks.attach();
