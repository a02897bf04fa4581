import java.math.BigDecimal;
import java.sql.*;
import java.time.*;
import java.util.*;

/** pgJDBC against the shop. The PG variables say where it is. */
public class Jdbc {
    static void same(Object got, Object want) {
        if (!Objects.equals(got, want)) throw new AssertionError("got " + got + ", want " + want);
    }

    /** Each row's named columns, as one text. */
    static String read(ResultSet result, String... columns) throws SQLException {
        var rows = new StringJoiner("; ");
        try (result) {
            while (result.next()) {
                var row = new StringJoiner(" ");
                for (var column : columns) row.add(result.getString(column));
                rows.add(row.toString());
            }
        }
        return rows.toString();
    }

    public static void main(String[] args) throws SQLException {
        TimeZone.setDefault(TimeZone.getTimeZone("Asia/Tokyo")); // which the driver sends, and puts on its dates
        var env = System.getenv();
        var url = "jdbc:postgresql://" + env.get("PGHOST") + ":" + env.get("PGPORT") + "/tarn";
        try (var connection = DriverManager.getConnection(url, env.get("PGUSER"), env.get("PGPASSWORD"))) {
            same(List.of(connection.isValid(30), connection.getSchema(), connection.getTransactionIsolation()), List.of(true, "lake", Connection.TRANSACTION_READ_COMMITTED));
            browse(connection.getMetaData());

            connection.setAutoCommit(false);
            connection.setReadOnly(true);
            var query = "SELECT amount, at, at::date AS day, length(id) AS n, amount::float8 AS f, amount > 10 AS large FROM orders WHERE id = ? AND amount > ? AND at::date = ? AND at >= ? LIMIT ?";
            var at = Instant.parse("2026-01-02T03:04:05Z");
            try (var statement = connection.prepareStatement(query)) {
                for (int use = 0; use < 10; use++) { // from the fifth it is prepared, and then values are binary
                    statement.setString(1, "o1");
                    statement.setBigDecimal(2, new BigDecimal("10.49"));
                    statement.setDate(3, java.sql.Date.valueOf("2026-01-02"));
                    statement.setTimestamp(4, Timestamp.from(at));
                    statement.setInt(5, 1);
                    try (var row = statement.executeQuery()) {
                        same(row.next(), true);
                        same(List.of(row.getBigDecimal(1), row.getTimestamp(2).toInstant(), row.getObject(3, LocalDate.class), row.getObject(4), row.getObject(5), row.getObject(6)),
                             List.of(new BigDecimal("10.50"), at, LocalDate.of(2026, 1, 2), 2L, 10.5, true));
                        same(row.getMetaData().getColumnTypeName(1) + row.getMetaData().getScale(1), "numeric2");
                    }
                }
            }
            try (var statement = connection.createStatement()) {
                statement.setFetchSize(2);
                same(read(statement.executeQuery("SELECT id FROM orders ORDER BY id"), "id"), "o1; o2; o3; o4; o5");
            }
            connection.commit();
            connection.setSchema("model");
            same(connection.getSchema(), "model");
        }
        System.out.println("passed");
    }

    static void browse(DatabaseMetaData meta) throws SQLException {
        same(meta.getDatabaseMajorVersion(), 16);
        same(read(meta.getCatalogs(), "TABLE_CAT"), "tarn");
        same(read(meta.getSchemas(), "TABLE_SCHEM"), "activation; information_schema; insight; lake; model; pg_catalog; segment");
        same(read(meta.getTables(null, "%", "%rder%", new String[] {"TABLE", "VIEW"}), "TABLE_SCHEM", "TABLE_NAME", "TABLE_TYPE"), "lake orders TABLE; model SalesOrder TABLE");
        same(read(meta.getColumns(null, "lake", "orders", "%"), "COLUMN_NAME", "TYPE_NAME", "IS_NULLABLE"), "id text NO; person text YES; amount numeric YES; at timestamptz YES");
        same(read(meta.getColumns(null, "lake", "orders", "amount"), "COLUMN_SIZE", "DECIMAL_DIGITS", "ORDINAL_POSITION"), "18 2 3");
        same(read(meta.getColumns(null, "insight", "spend", "KQ\\_%"), "COLUMN_NAME"), "KQ_customer");
        same(read(meta.getPrimaryKeys(null, "insight", "spend"), "KEY_SEQ", "COLUMN_NAME"), "1 customer; 2 KQ_customer; 3 day");
        same(read(meta.getIndexInfo(null, "lake", "orders", false, true), "INDEX_NAME", "COLUMN_NAME", "ASC_OR_DESC"), "orders_pkey id A");
        same(read(meta.getBestRowIdentifier(null, "lake", "orders", 0, true), "COLUMN_NAME"), "id");
        same(read(meta.getTypeInfo(), "TYPE_NAME").contains("timestamptz"), true);
        same(read(meta.getTablePrivileges(null, "lake", "orders"), "PRIVILEGE").contains("SELECT"), true);
        for (var none : List.of(meta.getImportedKeys(null, "lake", "orders"), meta.getExportedKeys(null, "lake", "orders"),
                meta.getProcedures(null, null, "%"), meta.getFunctions(null, null, "%"), meta.getUDTs(null, null, "%", null))) {
            same(none.next(), false);
        }
        same(meta.getSQLKeywords() != null && meta.getMaxColumnNameLength() > 0, true);
    }
}
