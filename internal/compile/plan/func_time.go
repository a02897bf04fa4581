package plan

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan/pattern"
	"github.com/tarndata/tarn/internal/schema"
)

const microsPerSecond = 1_000_000

func timeFunctions() []*Function {
	part := func(names, unit, doc string) *Function {
		return define(names, "t:time", doc, func(c *call) Expr { return datePart(unit, c.args[0]) })
	}
	named := func(names, layout, doc string) *Function {
		return define(names, "t:datetime", doc, func(c *call) Expr { return c.formatTime(c.args[0], Text(layout)) })
	}
	startOf := func(unit string) *Function {
		return define("cdp"+unit, "t:datetime", "The start of that "+unit+", as a datetime.", func(c *call) Expr { return c.truncateTime(Text(unit), c.args[0]) })
	}
	moved := func(unit string) []*Function {
		return []*Function{
			define(unit+"_add", "t:datetime n:integer", "That many "+unit+"s later.", func(c *call) Expr { return c.addInterval(c.args[0], c.args[1], Text(unit)) }),
			define(unit+"_sub", "t:datetime n:integer", "That many "+unit+"s earlier.", func(c *call) Expr { return c.addInterval(c.args[0], negated(c.args[1]), Text(unit)) }),
		}
	}
	ofInsights := slices.Concat([]*Function{startOf("hour"), startOf("day"), startOf("month"), startOf("quarter"), startOf("year")}, moved("hour"), moved("minute"), moved("second"))
	return append(group("Dates and times",
		define("now current_timestamp getdate sysdate localtimestamp", "", "The run's time. It is fixed for one run, and `TARN_NOW` sets it.",
			func(*call) Expr { return &Clock{schema.Datetime} }),
		define("current_date today curdate", "", "The run's date in UTC.", func(*call) Expr { return &Clock{schema.Date} }),
		define("date make_date date_from_parts", "x | year:integer month:integer day:integer", "`x` as a date, or the date with those parts; null if there is none.",
			func(c *call) Expr {
				if len(c.args) == 1 {
					return c.cast(c.args[0], schema.Date, false)
				}
				return Apply("make_time", schema.Date, append(c.args, Int(0), Int(0), Int(0))...)
			}),
		define("make_timestamp timestamp_from_parts", "year:integer month:integer day:integer hour:integer minute:integer second:numeric",
			"The datetime with those parts in UTC; null if there is none.", func(c *call) Expr { return Apply("make_time", schema.Datetime, c.args...) }),
		define("date_part datepart", "unit:text t:time", "A part of a time, as an integer. Also `EXTRACT(unit FROM t)`. Besides the units: "+
			"`dow` (Sunday is 0), `isodow` (Monday is 1), `doy`, `isoyear`, `decade`, `century` and `epoch` (whole seconds since 1970).",
			func(c *call) Expr { return datePart(c.unit(c.args[0], partUnits), c.args[1]) }),
		part("year", "year", "The year."),
		part("quarter", "quarter", "The quarter, from 1 to 4."),
		part("month", "month", "The month, from 1 to 12."),
		part("week weekofyear week_of_year", "week", "The ISO week, from 1 to 53."),
		part("day dayofmonth day_of_month", "day", "The day of the month."),
		part("dayofweek day_of_week", "dayofweek", "From 1 for Sunday to 7 for Saturday, as in Spark."),
		part("dayofweekiso isodow", "isodow", "From 1 for Monday to 7 for Sunday."),
		define("weekday", "t:time", "From 0 for Monday to 6 for Sunday.", func(c *call) Expr {
			return Apply("-", schema.Integer, datePart("isodow", c.args[0]), Int(1))
		}),
		part("dayofyear day_of_year", "doy", "The day of the year, from 1."),
		part("hour", "hour", "The hour, from 0 to 23."),
		part("minute", "minute", "The minute."),
		part("second", "second", "The whole second."),
		named("dayname", "EEEE", "The weekday's English name."),
		named("monthname", "MMMM", "The month's English name."),
		define("date_trunc datetrunc", "unit t", "The start of the unit that holds `t`, in the type of `t`. Weeks start on Monday.", func(c *call) Expr {
			if _, unitLast := unitNamed(c.args[1]); unitLast {
				slices.Reverse(c.args)
			}
			return c.truncateTime(c.args[0], c.as("time", c.args[1]))
		}),
		define("dayprecision", "t:datetime", "Midnight of that day in UTC.", func(c *call) Expr { return c.truncateTime(Text("day"), c.args[0]) }),
		define("window_start", "t:datetime microseconds:integer", "The start of the window of that width that holds `t`. Windows count from 1970.", func(c *call) Expr {
			if width, _ := constant[int64](c.args[1]); width <= 0 {
				return c.failf(schema.Datetime, "the width must be a constant above zero")
			}
			return Apply("window_start", schema.Datetime, c.args...)
		}),
		define("last_day eomonth", "t:date", "The last day of the month.", gives(schema.Date)),
		define("next_day", "t:date weekday:text", "The first such weekday after `t`, as in `NEXT_DAY(d, 'Mon')`. Null for an unknown name.", gives(schema.Date)),
		define("date_add dateadd timestampadd", "t:time days:integer | unit:text n:integer t:time", "That many days, or units, later. Outside SQL, adding days gives a date.",
			func(c *call) Expr { return c.shift(func(n Expr) Expr { return n }) }),
		define("date_sub", "t:time days:integer | unit:text n:integer t:time", "That many days, or units, earlier.", func(c *call) Expr { return c.shift(negated) }),
		define("add_months", "t:time months:integer", "That many months later, at most the month's last day. Outside SQL, a date.",
			func(c *call) Expr { return c.addInterval(c.dayIfLoose(c.args[0]), c.args[1], Text("month")) }),
		define("datediff date_diff", "end:time start:time | unit start end", "Days from `start` to `end`, with the **later date first**; or with a unit, the boundaries crossed.", buildDateDiff),
		define("timestampdiff", "unit:text start:datetime end:datetime", "The whole units that have passed.", func(c *call) Expr {
			return Apply("whole_units", schema.Integer, Text(c.unit(c.args[0], spanUnits)), c.args[1], c.args[2])
		}),
		define("daysbetween days_between", "start:time end:time", "Days from `start` to `end`.", func(c *call) Expr { return dateDiff("day", c.args[0], c.args[1]) }),
		define("months_between", "end:datetime start:datetime", "Months from `start` to `end`, with the rest as a share of 31 days, to 8 decimals.", gives(schema.NumberOf(18, 8))),
		define("unix_timestamp to_unix_timestamp unix_seconds epoch", "t? pattern:text?", "Whole seconds since 1970 of a time, of a text in that pattern, or of now.", func(c *call) Expr {
			if len(c.args) == 0 {
				return datePart("epoch", &Clock{schema.Datetime})
			}
			return datePart("epoch", c.parseTime(schema.Datetime, false))
		}),
		part("unix_millis epoch_ms", "epoch_ms", "Whole milliseconds since 1970."),
		define("from_unixtime", "seconds:numeric pattern:text?", "Seconds since 1970 as text, by default `yyyy-MM-dd HH:mm:ss`.", func(c *call) Expr {
			return c.formatTime(fromEpoch(c, c.args[0], microsPerSecond), c.arg(1, Text("yyyy-MM-dd HH:mm:ss")))
		}),
		define("timestamp_seconds", "n:numeric", "The datetime that many seconds after 1970.", func(c *call) Expr { return fromEpoch(c, c.args[0], microsPerSecond) }),
		define("timestamp_millis", "n:numeric", "The datetime that many milliseconds after 1970.", func(c *call) Expr { return fromEpoch(c, c.args[0], 1000) }),
		define("convert_timezone", "zone:text t:datetime | from:text to:text t:datetime",
			"What a clock in that zone shows at `t`, so that its date and hour are local. A zone is a name such as `America/New_York`, or an offset such as `+05:30`.",
			func(c *call) Expr {
				if len(c.args) == 2 {
					return c.convertZone(Text("UTC"), c.args[0], c.args[1])
				}
				return c.convertZone(c.args[0], c.args[1], c.args[2])
			}),
		define("from_utc_timestamp", "t:datetime zone:text", "`CONVERT_TIMEZONE(zone, t)`, as is `t AT TIME ZONE zone`.", func(c *call) Expr { return c.convertZone(Text("UTC"), c.args[1], c.args[0]) }),
		define("to_utc_timestamp", "t:datetime zone:text", "The instant at which a clock in that zone shows `t`: the earlier one, if it does so twice.",
			func(c *call) Expr { return c.convertZone(c.args[1], Text("UTC"), c.args[0]) }),
	), group("Dates and times", ofInsights...)...)
}

var (
	dayUnits  = strings.Fields("year quarter month week day")
	spanUnits = slices.Concat(dayUnits, strings.Fields("hour minute second millisecond microsecond"))
	partUnits = slices.Concat(spanUnits, strings.Fields("dow isodow dayofweek doy isoyear decade century epoch"))

	unitSpellings = map[string]string{
		"y": "year", "yy": "year", "yyyy": "year", "yr": "year", "q": "quarter", "qtr": "quarter",
		"mm": "month", "mon": "month", "w": "week", "wk": "week", "isoweek": "week", "weekofyear": "week",
		"d": "day", "dd": "day", "dayofmonth": "day", "h": "hour", "hh": "hour", "hr": "hour", "mi": "minute", "min": "minute",
		"s": "second", "ss": "second", "sec": "second", "ms": "millisecond", "us": "microsecond", "dayofyear": "doy",
	}
)

// UnitName is the canonical name of a unit or a part of time, in any of its spellings.
func UnitName(word string) (string, bool) {
	word = strings.ToLower(strings.TrimSpace(word))
	for _, candidate := range []string{unitSpellings[word], word, strings.TrimSuffix(word, "s")} {
		if slices.Contains(partUnits, candidate) {
			return candidate, true
		}
	}
	return "", false
}

func unitNamed(e Expr) (string, bool) {
	word, _ := constant[string](e)
	return UnitName(word)
}

func (c *call) unit(e Expr, allowed []string) string {
	if unit, _ := unitNamed(e); slices.Contains(allowed, unit) {
		return unit
	}
	word, _ := constant[string](e)
	c.failf(schema.Text, "%s is not a unit%s; write one of these in quotes: %s", describe(e), schema.DidYouMean(word, allowed), strings.Join(allowed, ", "))
	return "day"
}

func datePart(unit string, t Expr) Expr { return Apply("date_part", schema.Integer, Text(unit), t) }

func dateDiff(unit string, start, end Expr) Expr {
	return Apply("date_diff", schema.Integer, Text(unit), start, end)
}

func buildDateDiff(c *call) Expr {
	if len(c.args) == 2 {
		return dateDiff("day", c.args[1], c.args[0])
	}
	if _, unitLast := unitNamed(c.args[2]); unitLast { // BigQuery's DATE_DIFF(end, start, unit)
		slices.Reverse(c.args)
	}
	return dateDiff(c.unit(c.args[0], spanUnits), c.as("time", c.args[1]), c.as("time", c.args[2]))
}

func (c *call) truncateTime(unit, t Expr) Expr {
	return Apply("date_trunc", t.Type(), Text(c.unit(unit, spanUnits)), t)
}

func (c *call) addInterval(t, n, unit Expr) Expr {
	name := c.unit(unit, spanUnits)
	if !slices.Contains(dayUnits, name) {
		t = c.as("datetime", t)
	}
	return Apply("add_interval", t.Type(), t, n, Text(name))
}

func (c *call) dayIfLoose(t Expr) Expr {
	if c.dialect.loose() {
		return c.as("date", t)
	}
	return t
}

func (c *call) shift(direction func(Expr) Expr) Expr {
	if len(c.args) == 2 {
		return c.addInterval(c.dayIfLoose(c.args[0]), direction(c.args[1]), Text("day"))
	}
	return c.addInterval(c.args[2], direction(c.args[1]), c.args[0])
}

// fromEpoch is the time that many units after 1970. One outside the years 1 to 9999 is an error in SQL, and else null.
func fromEpoch(c *call, count Expr, microsPerUnit int64) Expr {
	return Apply("from_epoch", schema.Datetime, count, Int(microsPerUnit), Bool(c.dialect.loose()))
}

func (c *call) convertZone(from, to, t Expr) Expr {
	for _, zone := range []Expr{from, to} {
		if name, fixed := constant[string](zone); fixed {
			if _, err := pattern.Zone(name); err != nil {
				return c.failf(schema.Datetime, "%w", err)
			}
		}
	}
	return Apply("convert_timezone", schema.Datetime, from, to, t)
}
