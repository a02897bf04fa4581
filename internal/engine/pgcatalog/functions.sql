-- PostgreSQL's functions of the catalog. They look in maps, since a subquery cannot stand everywhere that a call can.
-- Each use of a macro's parameter is a copy of its argument, so nested calls grow fast: use one as few times as possible.

SET VARIABLE schema_names = (SELECT map(list(id), list(name)) FROM _schemas);
SET VARIABLE schema_ids = (SELECT map(list(name), list(id)) FROM _schemas);
CREATE TABLE _classes AS SELECT id, schema, name, visible FROM _relations UNION ALL SELECT index_id, schema, key_name, visible FROM _keys;
SET VARIABLE class_names = (SELECT map(list(id), list(if(visible, '', schema || '.') || _quote(name))) FROM _classes);
SET VARIABLE class_ids = (SELECT map(list(name), list(id)) FROM (SELECT lower(name) AS name, max(id) AS id
  FROM (SELECT schema || '.' || name AS name, id FROM _classes UNION ALL SELECT name, id FROM _classes WHERE visible) GROUP BY 1));
SET VARIABLE visible = (SELECT map(list(id), list(visible)) FROM _classes);
SET VARIABLE type_names = (SELECT map(list(oid) || list("array"), list(standard) || list(standard || '[]')) FROM _types);
SET VARIABLE type_ids = (SELECT map(list(name), list(oid)) FROM (SELECT typname AS name, oid FROM main.pg_type UNION SELECT standard, oid FROM _types
  UNION SELECT name || '[]', "array" FROM _types UNION SELECT standard || '[]', "array" FROM _types));
SET VARIABLE keys = (SELECT map(coalesce(list(index_id), []), coalesce(list({'names': keynames, 'listed': listed,
  'index': _quote(key_name) || ' ON ' || schema || '.' || _quote(name)}), [])) FROM _keys);
SET VARIABLE comments = (SELECT map(coalesce(list(objoid::BIGINT * 65536 + objsubid), []), coalesce(list(description), [])) FROM main.pg_description);

CREATE MACRO _plain(name) AS lower(replace(trim(name::TEXT), '"', ''));
CREATE MACRO _found(id, value, what) AS CASE WHEN id IS NULL AND value IS NOT NULL THEN error(what || ' "' || value || '" does not exist') ELSE id END;
CREATE MACRO to_regclass(name) AS getvariable('class_ids')[_plain(name)];
CREATE MACRO to_regtype(name) AS getvariable('type_ids')[regexp_replace(_plain(name), '^pg_catalog\.', '')];
CREATE MACRO to_regnamespace(name) AS getvariable('schema_ids')[_plain(name)];
CREATE MACRO _regclass(value) AS coalesce(TRY_CAST(value AS UINTEGER), main.to_regclass(value));
CREATE MACRO _regtype(value) AS coalesce(TRY_CAST(value AS UINTEGER), main.to_regtype(value));
CREATE MACRO _regnamespace(value) AS coalesce(TRY_CAST(value AS UINTEGER), main.to_regnamespace(value));
CREATE MACRO _regrole(value) AS coalesce(TRY_CAST(value AS UINTEGER), if(value::TEXT = _session('current_user'), 16382, 10)::UINTEGER);
CREATE MACRO _class_name(id) AS coalesce(getvariable('class_names')[id::UINTEGER], id::TEXT);
CREATE MACRO _type_name(id) AS coalesce(getvariable('type_names')[id::UINTEGER], id::TEXT);
CREATE MACRO _schema_name(id) AS coalesce(getvariable('schema_names')[id::UINTEGER], id::TEXT);
CREATE MACRO _key(id) AS getvariable('keys')[id::UINTEGER];

CREATE MACRO format_type(id, modifier) AS _type_name(id) || if(id = 1700 AND modifier > 0, '(' || ((modifier - 4) >> 16) || ',' || ((modifier - 4) & 65535) || ')', '');
CREATE MACRO pg_table_is_visible(id) AS getvariable('visible')[id::UINTEGER];
CREATE MACRO pg_type_is_visible(id) AS true;
CREATE MACRO pg_function_is_visible(id) AS true;
CREATE MACRO pg_collation_is_visible(id) AS true;
CREATE MACRO pg_get_userbyid(id) AS _session(if(id = 16382, 'current_user', 'current_database'));
CREATE MACRO pg_get_indexdef(id, place := 0, pretty := false) AS CASE WHEN place > 0 THEN _quote(_key(id).names[place])
  ELSE 'CREATE UNIQUE INDEX ' || _key(id).index || ' USING btree (' || _key(id).listed || ')' END;
CREATE MACRO pg_get_constraintdef(id, pretty := false) AS 'PRIMARY KEY (' || _key(greatest(id::BIGINT - 1, 0)).listed || ')';
CREATE MACRO col_description(id, number) AS getvariable('comments')[id::BIGINT * 65536 + number]::TEXT;
CREATE MACRO pg_get_keywords() AS TABLE SELECT unnest(getvariable('reserved')) AS word, 'R' AS catcode, 'reserved' AS catdesc;
CREATE MACRO pg_encoding_to_char(id) AS if(id = 6, 'UTF8', '');
CREATE MACRO pg_client_encoding() AS 'UTF8';
CREATE MACRO pg_backend_pid() AS _session('pid')::INTEGER;
CREATE MACRO pg_is_in_recovery() AS false;
CREATE MACRO pg_my_temp_schema() AS 0::UINTEGER;
CREATE MACRO pg_is_other_temp_schema(id) AS false;
CREATE MACRO pg_relation_is_publishable(id) AS false;
CREATE MACRO current_schemas(implicit) AS if(implicit, ['pg_catalog'], []) || getvariable('path');
CREATE MACRO current_setting(name, optional := false) AS _found(getvariable('settings')[lower(name)], if(optional, NULL, name), 'setting');

-- The catalog lists only what may be read, and nothing may be written.
CREATE MACRO _reads(privilege) AS regexp_matches(privilege, '(^|,)\s*(select|usage|connect)\s*(,|$)', 'i');
CREATE MACRO has_table_privilege(object, privilege) AS _reads(privilege), (who, object, privilege) AS _reads(privilege);
CREATE MACRO has_any_column_privilege(object, privilege) AS _reads(privilege), (who, object, privilege) AS _reads(privilege);
CREATE MACRO has_column_privilege(object, field, privilege) AS _reads(privilege), (who, object, field, privilege) AS _reads(privilege);
CREATE MACRO has_schema_privilege(object, privilege) AS _reads(privilege), (who, object, privilege) AS _reads(privilege);
CREATE MACRO has_database_privilege(object, privilege) AS _reads(privilege), (who, object, privilege) AS _reads(privilege);
CREATE MACRO pg_has_role(role, privilege) AS _regrole(role) = 16382, (who, role, privilege) AS _regrole(role) = _regrole(who);

-- These give nothing: there is no such thing, or the catalog is not told of it.
CREATE MACRO obj_description(id, catalog := NULL) AS NULL::TEXT;
CREATE MACRO shobj_description(id, catalog) AS NULL::TEXT;
CREATE MACRO pg_partition_ancestors(id) AS unnest([]::UINTEGER[]);
CREATE MACRO pg_available_extensions() AS TABLE SELECT NULL::TEXT AS name, NULL::TEXT AS default_version, NULL::TEXT AS comment WHERE false;
CREATE MACRO pg_get_expr(tree, id, pretty := false) AS NULL::TEXT;
CREATE MACRO pg_get_viewdef(id, pretty := false) AS NULL::TEXT;
CREATE MACRO pg_get_triggerdef(id, pretty := false) AS NULL::TEXT;
CREATE MACRO pg_get_ruledef(id, pretty := false) AS NULL::TEXT;
CREATE MACRO pg_get_partkeydef(id) AS NULL::TEXT;
CREATE MACRO pg_get_statisticsobjdef_columns(id) AS NULL::TEXT;
CREATE MACRO pg_get_function_result(id) AS NULL::TEXT;
CREATE MACRO pg_get_function_arguments(id) AS NULL::TEXT;
CREATE MACRO pg_get_serial_sequence(object, field) AS NULL::TEXT;
CREATE MACRO pg_tablespace_location(id) AS NULL::TEXT;
CREATE MACRO pg_table_size(id) AS NULL::BIGINT;
CREATE MACRO pg_relation_size(id) AS NULL::BIGINT;
CREATE MACRO pg_total_relation_size(id) AS NULL::BIGINT;
CREATE MACRO pg_database_size(id) AS NULL::BIGINT;

CREATE MACRO pg_size_pretty(bytes) AS bytes || ' bytes';
CREATE MACRO quote_ident(name) AS _quote(name);
CREATE MACRO quote_literal(text) AS '''' || replace(text::TEXT, '''', '''''') || '''';
CREATE MACRO parse_ident(text) AS list_transform(regexp_extract_all(text, '"(?:[^"]|"")*"|[^."\s]+'),
  lambda part: if(part[1] = '"', replace(part[2:-2], '""', '"'), lower(part)));
CREATE MACRO array_length(list, dimension) AS nullif(len(list), 0)::INTEGER;
CREATE MACRO array_upper(list, dimension) AS nullif(len(list), 0)::INTEGER;
CREATE MACRO array_lower(list, dimension) AS CASE WHEN len(list) > 0 THEN 1 END;
CREATE MACRO array_remove(list, value) AS list_filter(list, lambda element: element IS DISTINCT FROM value);
CREATE MACRO json_agg(value) AS to_json(list(value));
CREATE MACRO _pg_expandarray(list) AS unnest(list_transform(list, lambda element, place: {'x': element, 'n': place::INTEGER}));
