// Migrates to format 2. The tables stay, and their `project` column now holds a scope: the name of a partition of the
// database, by default a checkout's path. Each host takes over its own rows when it opens the schema: see
// storage/scopes/upgrade.ts. Dropping `write_session` stops replicas of earlier releases from writing.
//
// `write_revision` writes only if the stored revision is `_expected`, and returns the revision that it found. It takes
// the schema's name as an argument, because the schema may have been renamed. `_create` allows it to insert a missing
// session, and `_replace` makes it overwrite the session's own row. If another writer inserts the session first, the
// loop runs again.
//
// `_removals` and `_entries` are JSON arrays of tuples, which the SQL reads by position with `->>`:
// - a removal is [section, key], where a null key removes the whole section;
// - an entry is [section, key, value].
export const addRevisionChecks = `
DROP FUNCTION write_session;

CREATE FUNCTION write_revision(
  _scope text, _schema text, _id text, _expected text, _parent text, _revision text, _updated bigint, _info text,
  _create boolean, _replace boolean, _removals json, _entries json
) RETURNS text LANGUAGE plpgsql SET search_path TO pg_catalog, pg_temp AS $$
DECLARE
  _number bigint;
  _before text;
  _removal json;
BEGIN
  -- The SET clause above undoes this when the function returns.
  PERFORM set_config('search_path', quote_ident(_schema) || ', pg_temp', true);
  LOOP
    SELECT number, revision INTO _number, _before FROM sessions WHERE project = _scope AND id = _id FOR UPDATE;
    IF _before IS DISTINCT FROM _expected THEN RETURN _before; END IF;
    IF FOUND THEN
      UPDATE sessions SET
        revision = _revision,
        parent = CASE WHEN _replace THEN _parent ELSE parent END,
        info = CASE WHEN _replace THEN _info ELSE info END,
        updated = CASE WHEN _replace THEN _updated ELSE greatest(updated, _updated) END
      WHERE number = _number;
      EXIT;
    END IF;
    IF NOT _create THEN RETURN NULL; END IF;
    -- If another has just added it, go round again.
    INSERT INTO sessions (project, id, parent, revision, updated, info)
    VALUES (_scope, _id, _parent, _revision, _updated, _info) ON CONFLICT DO NOTHING RETURNING number INTO _number;
    EXIT WHEN FOUND;
  END LOOP;

  FOR _removal IN SELECT json_array_elements(_removals) LOOP
    IF _removal ->> 1 IS NULL THEN
      DELETE FROM entries WHERE session = _number AND section = _removal ->> 0;
    ELSE
      DELETE FROM entries WHERE session = _number AND section = _removal ->> 0 AND key = _removal ->> 1;
    END IF;
  END LOOP;
  INSERT INTO entries (session, section, key, value)
  SELECT _number, entry ->> 0, entry ->> 1, entry ->> 2
  FROM json_array_elements(_entries) WITH ORDINALITY AS given (entry, place) ORDER BY place
  ON CONFLICT (session, section, key) DO UPDATE SET value = excluded.value;
  RETURN _before;
END $$;
`
