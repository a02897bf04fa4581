package project

// Activation publishes a segment's members.
type Activation struct {
	Definition
	Scheduled
	Segment      Text          `yaml:"segment,required"`
	ContactPoint *ContactPoint `yaml:"contact_point"`
	Fields       Names         `yaml:"fields"`
	// Key is the field by which the destination knows people, in place of their ids.
	Key     Text        `yaml:"key"`
	To      Destination `yaml:"to,required"`
	Publish string      `yaml:"publish,of=incremental|full"`
}

// ContactPoint says which address of a member is used, and for what purpose it needs consent.
type ContactPoint struct {
	Source
	Object  Text `yaml:"object,required,short"`
	Consent Text `yaml:"consent"`
}

// Action sends an object's changes to a webhook or a topic.
type Action struct {
	Definition
	Scheduled
	Object   Text        `yaml:"object,required"`
	Events   []string    `yaml:"events,in=insert|update|delete"` // all three when not given
	Where    Text        `yaml:"where"`
	Fields   Names       `yaml:"fields"`
	To       Destination `yaml:"to,required"`
	Backfill bool        `yaml:"backfill"`
}

func (a *Activation) check(d *decoder) {
	a.checkSchedule(d, a.Source)
	d.distinctNames(a.Fields)
}

func (a *Action) check(d *decoder) {
	a.checkSchedule(d, a.Source)
	d.distinctNames(a.Fields)
	if len(a.Events) == 0 {
		a.Events = []string{"insert", "update", "delete"}
	}
	a.To.refuseKinds(d, "an action sends to a webhook or to Kafka; to write files or a table, use an activation", "files", "postgres")
}
