package index

import "math"

// Codes are stored, so these functions never change without a change of magic.

// Mix folds one more value's digest into a hash, which starts at zero.
func Mix(hash, digest uint64) uint64 {
	hash += digest + 0x9e3779b97f4a7c15
	hash = (hash ^ hash>>30) * 0xbf58476d1ce4e5b9
	hash = (hash ^ hash>>27) * 0x94d049bb133111eb
	return hash ^ hash>>31
}

// HashCode is the code of a hash.
func HashCode(hash uint64) uint32 { return uint32(hash >> 32) }

// DayCode keeps the order of days.
func DayCode(day int64) uint32 {
	return uint32(min(max(day, math.MinInt32), math.MaxInt32) - math.MinInt32)
}

// InstantCode keeps the order of instants, to about a minute.
func InstantCode(microseconds int64) uint32 { return DayCode(microseconds >> 26) }
