package project

// Segment is the members of a model object that meet some criteria.
type Segment struct {
	Definition
	Scheduled
	Query
	Of      Text       `yaml:"of"`      // may follow from the SQL
	Include *Criterion `yaml:"include"` // nil includes everyone
	Exclude *Criterion `yaml:"exclude"`
	Rank    *Rank      `yaml:"rank"`
	// Waterfall lists segments by priority: a member belongs to the first that holds it.
	Waterfall Names  `yaml:"waterfall"`
	Refresh   string `yaml:"refresh,of=auto|incremental|full"`
}

// Criterion is a node of a segment's tree. One of All, Any, Not, Related, Insight and Segment is set, or Where alone.
// Where may go with Related and Insight; Via and Having go with Related.
type Criterion struct {
	Source
	All     []*Criterion `yaml:"all"`
	Any     []*Criterion `yaml:"any"`
	Not     *Criterion   `yaml:"not"`
	Related Text         `yaml:"related"`
	Insight Text         `yaml:"insight"`
	Segment Text         `yaml:"segment"`
	Via     Names        `yaml:"via"` // one field, or one for each hop that needs it
	Where   Text         `yaml:"where"`
	Having  Text         `yaml:"having"`
}

// Rank keeps the first Limit members in the order of By, for each value of Per if that is set.
type Rank struct {
	Source
	By    Text   `yaml:"by,required"`
	Order string `yaml:"order,of=desc|asc"`
	Limit int    `yaml:"limit,required"`
	Per   Text   `yaml:"per"`
}

// Descending reports whether the highest values come first, as they do by default.
func (r *Rank) Descending() bool { return r.Order != "asc" }

func (s *Segment) check(d *decoder) {
	s.checkSchedule(d, s.Source)
	d.atMostOne(s.Source, "include", "sql", "sql_file", "waterfall")
	if !s.Has("of") && !s.Has("sql") && !s.Has("sql_file") {
		d.faultf(s.At, "%s needs of: with the object whose rows are its members, such as Individual", s.Name)
	}
	d.distinctNames(s.Waterfall)
	s.readFile(d)
}

func (c *Criterion) check(d *decoder) {
	kinds := []string{"all", "any", "not", "related", "insight", "segment"}
	if !c.Has("related") && !c.Has("insight") {
		kinds = append(kinds, "where")
	}
	d.exactlyOne(c.Source, kinds...)
	if c.Has("having") && !c.Has("related") {
		d.faultf(c.Place("having"), "having: counts or sums related rows, so it needs related: beside it")
	}
	if c.Has("via") && !c.Has("related") && !c.Has("insight") {
		d.faultf(c.Place("via"), "via: picks a path to another object, so it needs related: or insight: beside it")
	}
}

func (r *Rank) check(d *decoder) {
	if r.Has("limit") && r.Limit < 1 {
		d.faultf(r.Place("limit"), "limit: must be 1 or more")
	}
}
