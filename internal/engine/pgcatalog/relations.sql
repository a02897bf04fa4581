-- PostgreSQL 16's catalog, as far as clients browse it. UINTEGER is oid. Names that start with an underscore are private.

CREATE MACRO _rows(part, shape) AS TABLE SELECT unnest(from_json(getvariable('metadata') -> part, shape), max_depth := 2);
CREATE TABLE _schemas AS FROM _rows('Schemas', '[{"ID": "UINTEGER", "Name": "VARCHAR"}]');
CREATE TABLE _relations AS FROM _rows('Relations', '[{"ID": "UINTEGER", "SchemaID": "UINTEGER", "Schema": "VARCHAR", "Name": "VARCHAR",
  "Visible": "BOOLEAN", "Key": ["SMALLINT"], "KeyNames": ["VARCHAR"]}]');
CREATE TABLE _attributes AS FROM _rows('Attributes', '[{"Relation": "UINTEGER", "Number": "SMALLINT", "Name": "VARCHAR", "OID": "UINTEGER",
  "Modifier": "INTEGER", "NotNull": "BOOLEAN", "Comment": "VARCHAR"}]');
CREATE TABLE _types AS FROM _rows('Types', '[{"OID": "UINTEGER", "Array": "UINTEGER", "Name": "VARCHAR", "Standard": "VARCHAR", "Size": "SMALLINT",
  "Category": "VARCHAR"}]');
SET VARIABLE path = from_json(getvariable('metadata') -> 'Path', '["VARCHAR"]');
SET VARIABLE reserved = from_json(getvariable('metadata') -> 'Reserved', '["VARCHAR"]');
SET VARIABLE session = MAP {}::MAP(VARCHAR, VARCHAR);
SET VARIABLE settings = getvariable('session');
CREATE MACRO _session(name) AS getvariable('session')[name];
CREATE MACRO _quote(name) AS CASE WHEN regexp_full_match(name, '[a-z_][a-z0-9_$]*') AND NOT list_contains(getvariable('reserved'), name) THEN name
  ELSE '"' || replace(name, '"', '""') || '"' END;
CREATE TABLE _keys AS SELECT (id + 1)::UINTEGER AS index_id, (id + 2)::UINTEGER AS constraint_id, name || '_pkey' AS key_name, *,
  array_to_string(list_transform(keynames, lambda n: _quote(n)), ', ') AS listed FROM _relations WHERE key IS NOT NULL;

-- What Tarn has.

CREATE TABLE pg_namespace AS SELECT id AS oid, name AS nspname, 10::UINTEGER AS nspowner, NULL::TEXT[] AS nspacl FROM _schemas;
CREATE TABLE pg_class AS SELECT id AS oid, name AS relname, schemaid AS relnamespace, 0::UINTEGER AS reltype, 0::UINTEGER AS reloftype,
  10::UINTEGER AS relowner, if(kind = 'r', 2, 403)::UINTEGER AS relam, id AS relfilenode, 0::UINTEGER AS reltablespace, 0 AS relpages,
  -1::FLOAT AS reltuples, 0 AS relallvisible, 0::UINTEGER AS reltoastrelid, indexed AS relhasindex, false AS relisshared, 'p' AS relpersistence,
  kind AS relkind, width::SMALLINT AS relnatts, 0::SMALLINT AS relchecks, false AS relhasrules, false AS relhastriggers, false AS relhassubclass,
  false AS relrowsecurity, false AS relforcerowsecurity, true AS relispopulated, 'd' AS relreplident, false AS relispartition,
  0::UINTEGER AS relrewrite, NULL::TEXT[] AS relacl, NULL::TEXT[] AS reloptions, NULL::TEXT AS relpartbound
FROM (SELECT id, name, schemaid, 'r' AS kind, key IS NOT NULL AS indexed, (SELECT count(*) FROM _attributes WHERE relation = id) AS width FROM _relations
  UNION ALL SELECT index_id, key_name, schemaid, 'i', false, len(key) FROM _keys);
CREATE TABLE pg_attribute AS SELECT relation AS attrelid, a.name AS attname, oid AS atttypid, size AS attlen, number AS attnum, -1 AS attcacheoff,
  modifier AS atttypmod, 0::SMALLINT AS attndims, size > 0 AS attbyval, 'i' AS attalign, if(size > 0, 'p', 'x') AS attstorage, '' AS attcompression,
  "notnull" AS attnotnull, false AS atthasdef, false AS atthasmissing, '' AS attidentity, '' AS attgenerated, false AS attisdropped, true AS attislocal,
  0::SMALLINT AS attinhcount, -1::SMALLINT AS attstattarget, if(category = 'S', 100, 0)::UINTEGER AS attcollation, NULL::TEXT[] AS attacl,
  NULL::TEXT[] AS attoptions, NULL::TEXT[] AS attfdwoptions
FROM (FROM _attributes UNION ALL BY NAME SELECT a.* REPLACE (index_id AS relation, list_position(key, number)::SMALLINT AS number)
  FROM _keys JOIN _attributes a ON relation = id WHERE list_contains(key, number)) a JOIN _types USING (oid) ORDER BY 1, number;
CREATE TABLE pg_type AS SELECT oid AS oid, name AS typname, 11::UINTEGER AS typnamespace, 10::UINTEGER AS typowner, size AS typlen, size BETWEEN 1 AND 8 AS typbyval,
  'b' AS typtype, category AS typcategory, false AS typispreferred, true AS typisdefined, ',' AS typdelim, 0::UINTEGER AS typrelid,
  element::UINTEGER AS typelem, "array"::UINTEGER AS typarray, io || 'in' AS typinput, io || 'out' AS typoutput, io || 'recv' AS typreceive,
  io || 'send' AS typsend, 'i' AS typalign, if(size > 0, 'p', 'x') AS typstorage, false AS typnotnull, 0::UINTEGER AS typbasetype, -1 AS typtypmod,
  0 AS typndims, if(category = 'S', 100, 0)::UINTEGER AS typcollation, NULL::TEXT AS typdefaultbin, NULL::TEXT AS typdefault, NULL::TEXT[] AS typacl
FROM (SELECT oid, name, size, category, 0 AS element, "array", name AS io FROM _types
  UNION ALL SELECT "array", '_' || name, -1::SMALLINT, 'A', oid, 0, 'array_' FROM _types);
CREATE TABLE pg_index AS SELECT index_id AS indexrelid, id AS indrelid, len(key)::SMALLINT AS indnatts, len(key)::SMALLINT AS indnkeyatts,
  true AS indisunique, false AS indnullsnotdistinct, true AS indisprimary, false AS indisexclusion, true AS indimmediate, false AS indisclustered,
  true AS indisvalid, false AS indcheckxmin, true AS indisready, true AS indislive, false AS indisreplident, key AS indkey,
  zeros::UINTEGER[] AS indcollation, zeros::UINTEGER[] AS indclass, zeros::SMALLINT[] AS indoption, NULL::TEXT AS indexprs, NULL::TEXT AS indpred
FROM (SELECT *, list_transform(key, lambda n: 0) AS zeros FROM _keys);
CREATE TABLE pg_constraint AS SELECT constraint_id AS oid, key_name AS conname, schemaid AS connamespace, 'p' AS contype, false AS condeferrable,
  false AS condeferred, true AS convalidated, id AS conrelid, 0::UINTEGER AS contypid, index_id AS conindid, 0::UINTEGER AS conparentid,
  0::UINTEGER AS confrelid, ' ' AS confupdtype, ' ' AS confdeltype, ' ' AS confmatchtype, true AS conislocal, 0::SMALLINT AS coninhcount,
  true AS connoinherit, key AS conkey, NULL::SMALLINT[] AS confkey, NULL::TEXT AS conbin FROM _keys;
CREATE TABLE pg_description AS SELECT relation AS objoid, 1259::UINTEGER AS classoid, number::INTEGER AS objsubid, comment AS description
FROM _attributes WHERE comment IS NOT NULL;
CREATE VIEW pg_am AS SELECT oid::UINTEGER AS oid, amname, amtype FROM (VALUES (2, 'heap', 't'), (403, 'btree', 'i')) t(oid, amname, amtype);
CREATE VIEW pg_collation AS SELECT 100::UINTEGER AS oid, 'default' AS collname, 11::UINTEGER AS collnamespace, 10::UINTEGER AS collowner,
  'd' AS collprovider, true AS collisdeterministic, -1 AS collencoding, NULL::TEXT AS collcollate, NULL::TEXT AS collctype;
CREATE VIEW pg_database AS SELECT 16383::UINTEGER AS oid, _session('current_database') AS datname, 10::UINTEGER AS datdba, 6 AS encoding,
  'c' AS datlocprovider, false AS datistemplate, true AS datallowconn, -1 AS datconnlimit, 1663::UINTEGER AS dattablespace, 'C' AS datcollate,
  'C' AS datctype, NULL::TEXT AS daticulocale, NULL::TEXT AS daticurules, NULL::TEXT[] AS datacl;
CREATE VIEW pg_tablespace AS SELECT 1663::UINTEGER AS oid, 'pg_default' AS spcname, 10::UINTEGER AS spcowner, NULL::TEXT[] AS spcacl, NULL::TEXT[] AS spcoptions;
CREATE VIEW pg_roles AS SELECT rolname, false AS rolsuper, true AS rolinherit, false AS rolcreaterole, false AS rolcreatedb, oid <> 10 AS rolcanlogin,
  false AS rolreplication, -1 AS rolconnlimit, '********' AS rolpassword, NULL::TIMESTAMPTZ AS rolvaliduntil, false AS rolbypassrls,
  NULL::TEXT[] AS rolconfig, oid::UINTEGER AS oid FROM (VALUES (10, _session('current_database')), (16382, _session('current_user'))) t(oid, rolname);
CREATE VIEW pg_user AS SELECT rolname AS usename, oid AS usesysid, false AS usecreatedb, false AS usesuper, false AS userepl, false AS usebypassrls,
  rolpassword AS passwd, rolvaliduntil AS valuntil, rolconfig AS useconfig FROM main.pg_roles WHERE rolcanlogin;
CREATE VIEW pg_settings AS SELECT key AS name, value AS setting, NULL::TEXT AS unit, NULL::TEXT AS category, NULL::TEXT AS short_desc,
  NULL::TEXT AS extra_desc, 'user' AS context, 'string' AS vartype, 'session' AS source, NULL::TEXT AS min_val, NULL::TEXT AS max_val,
  NULL::TEXT[] AS enumvals, NULL::TEXT AS boot_val, NULL::TEXT AS reset_val FROM (SELECT unnest(map_entries(getvariable('settings')), recursive := true));
CREATE VIEW pg_tables AS SELECT schema AS schemaname, name AS tablename, _session('current_database') AS tableowner, NULL::TEXT AS tablespace,
  key IS NOT NULL AS hasindexes, false AS hasrules, false AS hastriggers, false AS rowsecurity FROM _relations;
CREATE VIEW pg_indexes AS SELECT schema AS schemaname, name AS tablename, key_name AS indexname, NULL::TEXT AS tablespace,
  'CREATE UNIQUE INDEX ' || _quote(key_name) || ' ON ' || schema || '.' || _quote(name) || ' USING btree (' || listed || ')' AS indexdef FROM _keys;
CREATE VIEW pg_stat_user_tables AS SELECT id AS relid, schema AS schemaname, name AS relname, NULL::BIGINT AS n_live_tup, NULL::BIGINT AS n_dead_tup
FROM _relations WHERE list_contains(getvariable('path'), schema);

CREATE SCHEMA standard;
CREATE VIEW standard.schemata AS SELECT _session('current_database') AS catalog_name, name AS schema_name, catalog_name AS schema_owner FROM main._schemas;
CREATE VIEW standard.tables AS SELECT _session('current_database') AS table_catalog, schema AS table_schema, name AS table_name,
  'BASE TABLE' AS table_type, 'NO' AS is_insertable_into, 'NO' AS is_typed FROM main._relations;
CREATE VIEW standard.columns AS SELECT _session('current_database') AS table_catalog, r.schema AS table_schema, r.name AS table_name,
  a.name AS column_name, number::INTEGER AS ordinal_position, NULL::TEXT AS column_default, if("notnull", 'NO', 'YES') AS is_nullable,
  t.standard AS data_type, NULL::INTEGER AS character_maximum_length, NULL::INTEGER AS character_octet_length,
  CASE WHEN t.name = 'int8' THEN 64 WHEN t.name = 'float8' THEN 53 WHEN modifier > 0 THEN (modifier - 4) >> 16 END AS numeric_precision,
  CASE WHEN t.name = 'numeric' THEN 10 WHEN category = 'N' THEN 2 END AS numeric_precision_radix,
  CASE WHEN t.name = 'int8' THEN 0 WHEN modifier > 0 THEN (modifier - 4) & 65535 END AS numeric_scale,
  CASE t.name WHEN 'date' THEN 0 WHEN 'timestamptz' THEN 6 END AS datetime_precision, NULL::TEXT AS interval_type, NULL::TEXT AS character_set_name,
  NULL::TEXT AS collation_name, NULL::TEXT AS domain_schema, NULL::TEXT AS domain_name, table_catalog AS udt_catalog, 'pg_catalog' AS udt_schema,
  t.name AS udt_name, 'NO' AS is_identity, NULL::TEXT AS identity_generation, 'NEVER' AS is_generated, NULL::TEXT AS generation_expression, 'NO' AS is_updatable
FROM main._attributes a JOIN main._relations r ON id = relation JOIN main._types t USING (oid) ORDER BY r.schema, r.name, number;
CREATE VIEW standard.table_constraints AS SELECT _session('current_database') AS constraint_catalog, schema AS constraint_schema,
  key_name AS constraint_name, constraint_catalog AS table_catalog, schema AS table_schema, name AS table_name, 'PRIMARY KEY' AS constraint_type,
  'NO' AS is_deferrable, 'NO' AS initially_deferred, 'YES' AS enforced FROM main._keys;
CREATE VIEW standard.key_column_usage AS SELECT _session('current_database') AS constraint_catalog, schema AS constraint_schema,
  key_name AS constraint_name, constraint_catalog AS table_catalog, schema AS table_schema, name AS table_name, unnest(keynames) AS column_name,
  generate_subscripts(keynames, 1)::INTEGER AS ordinal_position, NULL::INTEGER AS position_in_unique_constraint FROM main._keys;
CREATE VIEW standard.constraint_column_usage AS SELECT table_catalog, table_schema, table_name, column_name, constraint_catalog, constraint_schema,
  constraint_name FROM standard.key_column_usage;
CREATE VIEW standard.character_sets AS SELECT 'UTF8' AS character_set_name, 'UCS' AS character_repertoire, 'UTF8' AS form_of_use;

-- What Tarn has none of.

CREATE TABLE pg_attrdef (oid UINTEGER, adrelid UINTEGER, adnum SMALLINT, adbin TEXT);
CREATE TABLE pg_auth_members (oid UINTEGER, roleid UINTEGER, member UINTEGER, grantor UINTEGER, admin_option BOOL, inherit_option BOOL, set_option BOOL);
CREATE TABLE pg_depend (classid UINTEGER, objid UINTEGER, objsubid INT, refclassid UINTEGER, refobjid UINTEGER, refobjsubid INT, deptype TEXT);
CREATE TABLE pg_enum (oid UINTEGER, enumtypid UINTEGER, enumsortorder FLOAT, enumlabel TEXT);
CREATE TABLE pg_extension (oid UINTEGER, extname TEXT, extowner UINTEGER, extnamespace UINTEGER, extrelocatable BOOL, extversion TEXT);
CREATE TABLE pg_foreign_server (oid UINTEGER, srvname TEXT, srvowner UINTEGER, srvfdw UINTEGER, srvtype TEXT, srvversion TEXT, srvoptions TEXT[]);
CREATE TABLE pg_foreign_table (ftrelid UINTEGER, ftserver UINTEGER, ftoptions TEXT[]);
CREATE TABLE pg_inherits (inhrelid UINTEGER, inhparent UINTEGER, inhseqno INT, inhdetachpending BOOL);
CREATE TABLE pg_language (oid UINTEGER, lanname TEXT, lanowner UINTEGER, lanispl BOOL, lanpltrusted BOOL);
CREATE TABLE pg_matviews (schemaname TEXT, matviewname TEXT, matviewowner TEXT, tablespace TEXT, hasindexes BOOL, ispopulated BOOL, definition TEXT);
CREATE TABLE pg_opclass (oid UINTEGER, opcmethod UINTEGER, opcname TEXT, opcnamespace UINTEGER, opcintype UINTEGER, opcdefault BOOL);
CREATE TABLE pg_partitioned_table (partrelid UINTEGER, partstrat TEXT, partnatts SMALLINT, partdefid UINTEGER, partattrs SMALLINT[]);
CREATE TABLE pg_policy (oid UINTEGER, polname TEXT, polrelid UINTEGER, polcmd TEXT, polpermissive BOOL, polroles UINTEGER[], polqual TEXT, polwithcheck TEXT);
CREATE TABLE pg_prepared_statements (name TEXT, statement TEXT, prepare_time TIMESTAMPTZ, parameter_types UINTEGER[], from_sql BOOL);
CREATE TABLE pg_proc (oid UINTEGER, proname TEXT, pronamespace UINTEGER, proowner UINTEGER, prolang UINTEGER, prokind TEXT, prosecdef BOOL, proisstrict BOOL,
  proretset BOOL, provolatile TEXT, proparallel TEXT, pronargs SMALLINT, prorettype UINTEGER, proargtypes UINTEGER[], proallargtypes UINTEGER[],
  proargmodes TEXT[], proargnames TEXT[], prosrc TEXT, proacl TEXT[]);
CREATE TABLE pg_publication (oid UINTEGER, pubname TEXT, pubowner UINTEGER, puballtables BOOL, pubinsert BOOL, pubupdate BOOL, pubdelete BOOL);
CREATE TABLE pg_publication_namespace (oid UINTEGER, pnpubid UINTEGER, pnnspid UINTEGER);
CREATE TABLE pg_publication_rel (oid UINTEGER, prpubid UINTEGER, prrelid UINTEGER, prqual TEXT, prattrs SMALLINT[]);
CREATE TABLE pg_range (rngtypid UINTEGER, rngsubtype UINTEGER, rngmultitypid UINTEGER, rngcollation UINTEGER);
CREATE TABLE pg_rewrite (oid UINTEGER, rulename TEXT, ev_class UINTEGER, ev_type TEXT, ev_enabled TEXT, is_instead BOOL);
CREATE TABLE pg_sequence (seqrelid UINTEGER, seqtypid UINTEGER, seqstart BIGINT, seqincrement BIGINT, seqmax BIGINT, seqmin BIGINT, seqcache BIGINT, seqcycle BOOL);
CREATE TABLE pg_sequences (schemaname TEXT, sequencename TEXT, sequenceowner TEXT, last_value BIGINT);
CREATE TABLE pg_shdescription (objoid UINTEGER, classoid UINTEGER, description TEXT);
CREATE TABLE pg_statistic_ext (oid UINTEGER, stxrelid UINTEGER, stxname TEXT, stxnamespace UINTEGER, stxowner UINTEGER, stxstattarget INT,
  stxkeys SMALLINT[], stxkind TEXT[]);
CREATE TABLE pg_trigger (oid UINTEGER, tgrelid UINTEGER, tgparentid UINTEGER, tgname TEXT, tgfoid UINTEGER, tgtype SMALLINT, tgenabled TEXT,
  tgisinternal BOOL, tgconstraint UINTEGER);
CREATE TABLE pg_views (schemaname TEXT, viewname TEXT, viewowner TEXT, definition TEXT);
CREATE TABLE standard.check_constraints (constraint_catalog TEXT, constraint_schema TEXT, constraint_name TEXT, check_clause TEXT);
CREATE TABLE standard.referential_constraints (constraint_catalog TEXT, constraint_schema TEXT, constraint_name TEXT, unique_constraint_catalog TEXT,
  unique_constraint_schema TEXT, unique_constraint_name TEXT, match_option TEXT, update_rule TEXT, delete_rule TEXT);
CREATE TABLE standard.routines (specific_catalog TEXT, specific_schema TEXT, specific_name TEXT, routine_catalog TEXT, routine_schema TEXT,
  routine_name TEXT, routine_type TEXT, data_type TEXT, routine_definition TEXT);
CREATE TABLE standard.sequences (sequence_catalog TEXT, sequence_schema TEXT, sequence_name TEXT, data_type TEXT);
CREATE TABLE standard.triggers (trigger_catalog TEXT, trigger_schema TEXT, trigger_name TEXT, event_object_schema TEXT, event_object_table TEXT);
CREATE TABLE standard.views (table_catalog TEXT, table_schema TEXT, table_name TEXT, view_definition TEXT, check_option TEXT, is_updatable TEXT);
