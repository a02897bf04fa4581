package duck

import (
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/plan/pattern"
	"github.com/tarndata/tarn/internal/schema"
)

var timePatterns = remembered(func(text string) (pattern.Time, error) {
	compiled, err := pattern.CompileTime(text)
	if err != nil {
		return nil, fmt.Errorf("pattern %s: %w", plan.ShowValue(text), err)
	}
	return compiled, nil
})

func formatTime(args schema.Row, _ schema.Type) (schema.Value, error) {
	layout, err := timePatterns(args[1].(string))
	if err != nil {
		return nil, err
	}
	return layout.Format(args[0].(schema.Instant).Time()), nil
}

func parseTime(try bool) goBody {
	return func(args schema.Row, _ schema.Type) (schema.Value, error) {
		layout, err := timePatterns(args[1].(string))
		if err != nil {
			return nil, err
		}
		if t, ok := layout.Parse(args[0].(string)); ok {
			return schema.InstantOf(t), nil
		} else if try {
			return nil, nil
		}
		return nil, fmt.Errorf("cannot read %s as a time like %s; correct the value or the pattern, or use TRY_TO_TIMESTAMP to get null instead",
			plan.ShowValue(args[0]), plan.ShowValue(layout.Format(time.Date(2026, time.August, 14, 9, 30, 0, 0, time.UTC))))
	}
}

// inMicros is a count of units in whole microseconds.
func inMicros(count schema.Value, microsPerUnit int64) (int64, bool) {
	number, finite := digitsOf(count)
	if !finite {
		return 0, false
	}
	micros, _ := product(number, decimalOf(microsPerUnit)).Rescale(0)
	return micros.Unscaled.Int64(), micros.Unscaled.IsInt64()
}

const lastYear = 9999

func makeTime(args schema.Row, t schema.Type) (schema.Value, error) {
	var parts [5]int
	for i, limits := range [...][2]int64{{1, lastYear}, {1, 12}, {1, 31}, {0, 23}, {0, 59}} {
		part := args[i].(int64)
		if part < limits[0] || part > limits[1] {
			return nil, nil
		}
		parts[i] = int(part)
	}
	micros, ok := inMicros(args[5], time.Second.Microseconds())
	made := time.Date(parts[0], time.Month(parts[1]), parts[2], parts[3], parts[4], 0, 0, time.UTC)
	if !ok || micros < 0 || micros >= time.Minute.Microseconds() || made.Day() != parts[2] {
		return nil, nil
	}
	return castValue(schema.Row{schema.InstantOf(made) + schema.Instant(micros)}, t)
}

func fromEpoch(args schema.Row, _ schema.Type) (schema.Value, error) {
	micros, ok := inMicros(args[0], args[1].(int64))
	if year := time.UnixMicro(micros).UTC().Year(); ok && year >= 1 && year <= lastYear {
		return schema.Instant(micros), nil
	} else if try := args[2].(bool); try {
		return nil, nil
	}
	return nil, fmt.Errorf("cannot convert %s to a datetime in the years 1 to %d; if it counts milliseconds, use TIMESTAMP_MILLIS", plan.ShowValue(args[0]), lastYear)
}

func convertZone(args schema.Row, _ schema.Type) (schema.Value, error) {
	from, err := pattern.Zone(args[0].(string))
	if err != nil {
		return nil, err
	}
	to, err := pattern.Zone(args[1].(string))
	if err != nil {
		return nil, err
	}
	return schema.InstantOf(pattern.ToClock(pattern.FromClock(args[2].(schema.Instant).Time(), from), to)), nil
}

// monthsBetween follows Spark: whole if both are the same day of the month, or both its last.
func monthsBetween(args schema.Row, t schema.Type) (schema.Value, error) {
	const secondsPerDay = 24 * 60 * 60
	const secondsPerMonth = 31 * secondsPerDay
	end, start := args[0].(schema.Instant).Time(), args[1].(schema.Instant).Time()
	intoMonth := func(t time.Time) int { return t.Day()*secondsPerDay + t.Hour()*3600 + t.Minute()*60 + t.Second() }
	isLast := func(t time.Time) bool { return t.AddDate(0, 0, 1).Day() == 1 }
	seconds := ((end.Year()-start.Year())*12 + int(end.Month()-start.Month())) * secondsPerMonth
	if end.Day() != start.Day() && (!isLast(end) || !isLast(start)) {
		seconds += intoMonth(end) - intoMonth(start)
	}
	return divideExactly(schema.Row{schema.Decimal{Unscaled: big.NewInt(int64(seconds))}, int64(secondsPerMonth)}, t)
}

func nextDay(args schema.Row, _ schema.Type) (schema.Value, error) {
	name := strings.ToLower(strings.TrimSpace(args[1].(string)))
	for ahead := range schema.Day(7) {
		if day := args[0].(schema.Day) + ahead + 1; len(name) >= 2 && strings.HasPrefix(strings.ToLower(day.Time().Weekday().String()), name) {
			return day, nil
		}
	}
	return nil, nil
}
