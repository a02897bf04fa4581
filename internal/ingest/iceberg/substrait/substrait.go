// Package substrait takes the place of the module that declares Substrait's functions. iceberg-go parses those as any
// program that links it starts, which would add over 60 ms to every command. It needs them only to filter rows, and Tarn
// gives it no filter.
package substrait

import "embed"

//go:embed extensions
var declared embed.FS

// GetSubstraitExtensionsFS declares a single function.
func GetSubstraitExtensionsFS() embed.FS { return declared }
