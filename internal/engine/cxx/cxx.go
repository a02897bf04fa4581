// Package cxx lets DuckDB link where only a C compiler is installed. DuckDB asks for -lstdc++, a name that comes with the C++
// compiler; the linker script in this folder gives that name to the run-time library. Import it wherever DuckDB is imported.
package cxx

// #cgo linux LDFLAGS: -L${SRCDIR}
import "C"
