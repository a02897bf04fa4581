package spark

import "context"

// OpenInterpreted is Open for many queries over few rows, which Spark takes far longer to compile than to run.
func OpenInterpreted(ctx context.Context, address string, scratch Scratch) (*Session, error) {
	interpreted := settings()
	interpreted["spark.sql.codegen.wholeStage"], interpreted["spark.sql.codegen.factoryMode"] = "false", "NO_CODEGEN"
	return open(ctx, address, scratch, interpreted)
}
