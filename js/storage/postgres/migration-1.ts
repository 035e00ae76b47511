// Creates the same tables as a SQLite file has. A write is a function, so that it is one transaction and one round trip.
//
// `_removals` and `_entries` are JSON arrays of tuples, which the SQL reads by position with `->>`:
// - a removal is [section, key], where a null key removes the whole section;
// - an entry is [section, key, value].
export const createTables = `
CREATE TABLE plugin_host_format (version integer NOT NULL);
INSERT INTO plugin_host_format VALUES (0);

CREATE TABLE sessions (
  number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  project text COLLATE "C" NOT NULL,
  id text COLLATE "C" NOT NULL,
  parent text COLLATE "C",
  revision text NOT NULL,
  updated bigint NOT NULL,
  info text NOT NULL,
  UNIQUE (project, id)
);
CREATE INDEX children ON sessions (project, parent) WHERE parent IS NOT NULL;

-- Values are JSON, kept as text: jsonb refuses NUL and lone surrogates, and reorders keys.
CREATE TABLE entries (
  session bigint NOT NULL REFERENCES sessions ON DELETE CASCADE,
  section text COLLATE "C" NOT NULL,
  key text COLLATE "C" NOT NULL,
  position bigint GENERATED ALWAYS AS IDENTITY,
  value text NOT NULL,
  PRIMARY KEY (session, section, key)
);

CREATE TABLE items (
  project text COLLATE "C" NOT NULL,
  space text COLLATE "C" NOT NULL,
  key text COLLATE "C" NOT NULL,
  value text NOT NULL,
  PRIMARY KEY (project, space, key)
);

CREATE FUNCTION write_session(
  _project text, _id text, _parent text, _revision text, _updated bigint, _info text,
  _create boolean, _replace boolean, _removals json, _entries json
) RETURNS text LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  _number bigint;
  _before text;
  _removal json;
BEGIN
  LOOP
    SELECT number, revision INTO _number, _before FROM sessions WHERE project = _project AND id = _id FOR UPDATE;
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
    VALUES (_project, _id, _parent, _revision, _updated, _info) ON CONFLICT DO NOTHING RETURNING number INTO _number;
    EXIT WHEN FOUND;
  END LOOP;

  FOR _removal IN SELECT json_array_elements(_removals) LOOP
    DELETE FROM entries
    WHERE session = _number AND section = _removal ->> 0 AND (_removal ->> 1 IS NULL OR key = _removal ->> 1);
  END LOOP;
  INSERT INTO entries (session, section, key, value)
  SELECT _number, entry ->> 0, entry ->> 1, entry ->> 2
  FROM json_array_elements(_entries) WITH ORDINALITY AS given (entry, place) ORDER BY place
  ON CONFLICT (session, section, key) DO UPDATE SET value = excluded.value;
  RETURN _before;
END $$;
`
