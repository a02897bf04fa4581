// Command tarn is a customer data lakehouse in one binary.
package main

import (
	"os"

	"github.com/tarndata/tarn/internal/cli"
	"github.com/tarndata/tarn/internal/pipeline"
)

func main() {
	pipeline.ServeIfQueryEngine()
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
