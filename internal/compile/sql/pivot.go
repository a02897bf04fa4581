package sql

func (p *parser) seesPivot() bool {
	return p.sees("PIVOT", "(") || p.sees("UNPIVOT", "(") || p.sees("UNPIVOT", "INCLUDE") || p.sees("UNPIVOT", "EXCLUDE")
}

// table reads a table with any PIVOT and UNPIVOT after it.
func (p *parser) table() Table {
	table := p.plainTable()
	for p.seesPivot() {
		p.deepen()
		if t := p.take(); t.key == "PIVOT" {
			table = p.pivot(t.at, table)
		} else {
			table = p.unpivot(t.at, table)
		}
	}
	return table
}

var pivotWords = wordSet("FOR")

func (p *parser) pivotItem() SelectItem {
	return SelectItem{Pos: p.at(), Expr: p.expr(), Alias: p.aliasName(pivotWords)}
}

func (p *parser) pivot(at Pos, source Table) Table {
	p.expect("(")
	pivot := &Pivot{Pos: at, Source: source, Aggregates: commaList(p, p.pivotItem)}
	p.expect("FOR")
	pivot.For = p.name()
	p.expect("IN")
	if p.seesSubquery() || p.sees("(", "ANY") {
		p.fail(p.at(), "list the values of PIVOT, since an object's fields cannot depend on its rows")
	}
	pivot.Values = bracketed(p, p.pivotItem)
	p.expect(")")
	pivot.Alias = p.tableAlias()
	return pivot
}

func (p *parser) unpivot(at Pos, source Table) Table {
	unpivot := &Unpivot{Pos: at, Source: source, KeepsNulls: p.accept("INCLUDE", "NULLS")}
	p.accept("EXCLUDE", "NULLS")
	p.expect("(")
	unpivot.Value = p.identifier("a name for the column of values")
	p.expect("FOR")
	unpivot.Name = p.identifier("a name for the column of names")
	p.expect("IN")
	unpivot.Columns = bracketed(p, func() SelectItem {
		item := SelectItem{Pos: p.at(), Expr: p.name()}
		if p.sees("AS") && p.isText(1) {
			p.take()
			item.Alias = p.take().text
		} else {
			item.Alias = p.aliasName(nil)
		}
		return item
	})
	p.expect(")")
	unpivot.Alias = p.tableAlias()
	return unpivot
}
