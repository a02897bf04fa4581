//go:build !linux

package ingest

// hasWriter has no way to tell here.
func hasWriter(string) bool { return false }
