//go:build !linux

package storage

// Birth is not known here.
func Birth(string) string { return "" }
