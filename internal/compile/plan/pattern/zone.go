package pattern

import (
	"fmt"
	"regexp"
	"strconv"
	"sync"
	"time"
	_ "time/tzdata" // zones work on a host that has none
)

var (
	zones      sync.Map // by name; there are only so many
	zoneOffset = regexp.MustCompile(`^(?:UTC|GMT)?([+-])(0?\d|1[0-8])(?::?([0-5]\d))?$`)
	zoneName   = regexp.MustCompile(`^[A-Z][\w+-]*(?:/[A-Z][\w+-]*)*$`)
)

// Zone finds a time zone by its IANA name or its offset. No name means the host's own.
func Zone(name string) (*time.Location, error) {
	if known, ok := zones.Load(name); ok {
		return known.(*time.Location), nil
	}
	var zone *time.Location
	switch parts := zoneOffset.FindStringSubmatch(name); {
	case parts != nil:
		hours, _ := strconv.Atoi(parts[1] + parts[2])
		minutes, _ := strconv.Atoi(parts[1] + parts[3])
		zone = time.FixedZone(name, hours*3600+minutes*60)
	case name == "Z" || name == "utc":
		zone = time.UTC
	case name != "Local" && zoneName.MatchString(name):
		zone, _ = time.LoadLocation(name)
	}
	if zone == nil {
		return nil, fmt.Errorf("unknown time zone %.80q; use a name such as America/New_York, or an offset such as +05:30", name)
	}
	zones.Store(name, zone)
	return zone, nil
}

// ToClock is what a clock in the zone shows at an instant, as a time in UTC.
func ToClock(t time.Time, zone *time.Location) time.Time { return t.UTC().Add(offsetAt(t, zone)) }

// FromClock is the instant at which a clock in the zone shows that time. Where the clock was changed, so that it shows
// the time twice or never, the offset from before the change applies.
func FromClock(shown time.Time, zone *time.Location) time.Time {
	const day = 24 * time.Hour
	before, after := shown.Add(-offsetAt(shown.Add(-day), zone)), shown.Add(-offsetAt(shown.Add(day), zone))
	if !ToClock(before, zone).Equal(shown) && ToClock(after, zone).Equal(shown) {
		return after
	}
	return before
}

func offsetAt(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}
