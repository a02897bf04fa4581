// Package spark prints plans as Spark's SQL and runs them on a cluster. No other package knows that dialect.
//
// Spark reads Parquet files and writes Parquet files; no row passes through the connection to it. Each value is
// the one that the embedded engine gives. Check names what cannot be computed so.
package spark

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine/spark/connect"
)

// Scratch is a place for results that both the cluster and this process reach. Files go by their locations.
type Scratch interface {
	// NewFolder names a folder that does not exist yet.
	NewFolder() string
	// Files lists the Parquet files that were written to a folder, and counts their rows.
	Files(ctx context.Context, folder string) (files []string, rows int64, err error)
	// LocalPath is where the embedded engine can read one of those files.
	LocalPath(ctx context.Context, file string) (string, error)
}

// Session runs one step's plans on a cluster, one at a time. The plans' Parquet nodes hold locations.
type Session struct {
	client  *connect.Client
	scratch Scratch
	held    map[plan.Node]bool
}

// settings are those that the printed SQL depends on, whatever the cluster's defaults are.
func settings() map[string]string {
	return map[string]string{
		"spark.sql.ansi.enabled":                         "true",
		"spark.sql.decimalOperations.allowPrecisionLoss": "false",
		"spark.sql.session.timeZone":                     "UTC",
		"spark.sql.timestampType":                        "TIMESTAMP_LTZ",
		"spark.sql.variable.substitute":                  "false",
		"spark.sql.parser.escapedStringLiterals":         "false",
		"spark.sql.crossJoin.enabled":                    "true",
		"spark.sql.analyzer.maxIterations":               "10000",
		"spark.sql.constraintPropagation.enabled":        "false", // it takes minutes to plan a comparison of wide rows
		"spark.sql.parquet.fieldId.read.enabled":         "true",
		"spark.sql.parquet.fieldId.write.enabled":        "true",
		"spark.sql.parquet.outputTimestampType":          "TIMESTAMP_MICROS",
		"spark.sql.parquet.datetimeRebaseModeInWrite":    "CORRECTED",
	}
}

// CheckAddress says what is wrong with the address of a cluster, without connecting.
func CheckAddress(address string) error {
	_, err := connect.ParseAddress(address)
	return err
}

// Open starts a session on the cluster at an address such as sc://host:15002.
func Open(ctx context.Context, address string, scratch Scratch) (*Session, error) {
	return open(ctx, address, scratch, settings())
}

func open(ctx context.Context, address string, scratch Scratch, settings map[string]string) (*Session, error) {
	parsed, err := connect.ParseAddress(address)
	if err != nil {
		return nil, fmt.Errorf("`spark:` %w", err)
	}
	client, err := connect.Dial(ctx, parsed, settings)
	if err != nil {
		return nil, diagnose(err, statement{})
	}
	version, err := client.Version(ctx)
	if major, _ := strconv.Atoi(strings.Split(version, ".")[0]); err == nil && major < 4 {
		err = fmt.Errorf("the server at %s runs Spark %s; Tarn needs Spark 4", parsed.Host, version)
	}
	if err != nil {
		return nil, errors.Join(err, client.Close(ctx))
	}
	return &Session{client: client, scratch: scratch, held: map[plan.Node]bool{}}, nil
}

// Close ends the session. The files that it wrote are left to the owner of the Scratch.
func (s *Session) Close(ctx context.Context) error { return s.client.Close(ctx) }

// Hold runs a plan once and gives its rows, in the same columns and no order, as a plan over the files written.
func (s *Session) Hold(ctx context.Context, n plan.Node) (plan.Node, error) {
	if s.picksHeld(n) {
		return n, nil
	}
	n, err := s.simplify(ctx, n)
	if err != nil {
		return nil, err
	}
	return s.write(ctx, n)
}

// Fetch is Hold with a result that the embedded engine reads. A Sort at the top of the plan still shows.
func (s *Session) Fetch(ctx context.Context, n plan.Node) (plan.Node, error) {
	held, err := s.Hold(ctx, n)
	if err != nil {
		return nil, err
	}
	if sort, ok := n.(*plan.Sort); ok {
		held = plan.OrderBy(held, sort.Order...)
	}
	return plan.Transform(held, func(n plan.Node) (_ plan.Node, err error) {
		files, ok := n.(*plan.Parquet)
		if !ok {
			return n, nil
		}
		local := &plan.Parquet{Paths: slices.Clone(files.Paths), Cols: files.Cols, FieldIDs: files.FieldIDs}
		for i := 0; i < len(local.Paths) && err == nil; i++ {
			local.Paths[i], err = s.scratch.LocalPath(ctx, files.Paths[i])
		}
		return local, err
	})
}

// picksHeld reports whether a plan only picks columns of held rows.
func (s *Session) picksHeld(n plan.Node) bool {
	if project, ok := n.(*plan.Project); ok {
		computes := func(e plan.Expr) bool { _, picks := e.(*plan.Column); return !picks }
		return !slices.ContainsFunc(project.Exprs, computes) && s.picksHeld(project.Input)
	}
	return s.held[n]
}

// heaviest bounds the nodes in one statement. A shared node counts each time, since Spark plans it each time.
const heaviest = 100

// simplify runs first what one statement cannot hold: hierarchies, and the lower parts of very large plans.
func (s *Session) simplify(ctx context.Context, root plan.Node) (plan.Node, error) {
	weights := map[plan.Node]int{}
	return plan.Transform(root, func(n plan.Node) (plan.Node, error) {
		if walk, ok := n.(*plan.Ancestors); ok {
			return s.ancestors(ctx, walk)
		}
		if plan.IsEmpty(n) {
			return plan.Empty(n.Columns()), nil
		}
		weight := 0
		for _, input := range plan.Inputs(n) {
			weight += weights[input] + 1
		}
		if join, ok := n.(*plan.Join); ok && join.Kind == plan.Mark && join.On != nil { // printed as two joins
			weight *= 2
		}
		if weights[n] = weight; weight > heaviest {
			return s.write(ctx, n)
		}
		return n, nil
	})
}

func (s *Session) write(ctx context.Context, n plan.Node) (plan.Node, error) {
	if plan.IsEmpty(n) {
		return plan.Empty(n.Columns()), nil
	}
	query, err := printQuery(n)
	if err != nil {
		return nil, err
	}
	folder := s.scratch.NewFolder()
	if err := s.client.Write(ctx, query.Query, hadoopPath(folder)); err != nil {
		return nil, diagnose(err, query)
	}
	paths, rows, err := s.scratch.Files(ctx, folder)
	switch {
	case err != nil:
		return nil, fmt.Errorf("read what Spark wrote: %w", err)
	case len(paths) == 0: // Spark writes a file even for no rows
		return nil, fmt.Errorf("found nothing of what Spark wrote to %s; %s", folder, sharingAdvice)
	case rows == 0:
		return plan.Empty(n.Columns()), nil
	}
	held := &plan.Parquet{Paths: paths, Cols: n.Columns()}
	for i := range held.Cols {
		held.FieldIDs = append(held.FieldIDs, i+1)
	}
	s.held[held] = true
	return held, nil
}

// hadoopPath is a location as Spark's file systems name it.
func hadoopPath(location string) string {
	if key, ok := strings.CutPrefix(location, "s3://"); ok {
		return "s3a://" + key
	}
	return "file://" + location
}
