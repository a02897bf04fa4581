package plan

// IsAggregate reports whether a name is that of an aggregate function.
func IsAggregate(name string) bool { return name == "sum" || name == "count" }
