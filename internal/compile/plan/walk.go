package plan

import "slices"

// Inputs lists the nodes that a node reads.
func Inputs(n Node) []Node {
	switch n := n.(type) {
	case *Filter:
		return []Node{n.Input}
	case *Project:
		return []Node{n.Input}
	case *Join:
		return []Node{n.Left, n.Right}
	case *Aggregate:
		return []Node{n.Input}
	case *Window:
		return []Node{n.Input}
	case *Union:
		return n.Inputs
	case *Unnest:
		return []Node{n.Input}
	case *Repeat:
		return []Node{n.Input}
	case *Sort:
		return []Node{n.Input}
	case *Ancestors:
		return []Node{n.Input}
	}
	return nil
}

// WithInputs is the same operation over other inputs, which yield the columns that it reads.
func WithInputs(n Node, inputs ...Node) Node {
	if slices.Equal(inputs, Inputs(n)) {
		return n
	}
	switch n := n.(type) {
	case *Filter:
		return changed(n, func(c *Filter) { c.Input = inputs[0] })
	case *Project:
		return changed(n, func(c *Project) { c.Input = inputs[0] })
	case *Join:
		return changed(n, func(c *Join) { c.Left, c.Right = inputs[0], inputs[1] })
	case *Aggregate:
		return changed(n, func(c *Aggregate) { c.Input = inputs[0] })
	case *Window:
		return changed(n, func(c *Window) { c.Input = inputs[0] })
	case *Union:
		return changed(n, func(c *Union) { c.Inputs = inputs })
	case *Unnest:
		return changed(n, func(c *Unnest) { c.Input = inputs[0] })
	case *Repeat:
		return changed(n, func(c *Repeat) { c.Input = inputs[0] })
	case *Sort:
		return changed(n, func(c *Sort) { c.Input = inputs[0] })
	case *Ancestors:
		return changed(n, func(c *Ancestors) { c.Input = inputs[0] })
	}
	return n
}

func changed[T any](original *T, change func(*T)) *T {
	duplicate := *original
	change(&duplicate)
	return &duplicate
}

// Nodes lists every node under the roots once, inputs before their readers.
func Nodes(roots ...Node) []Node {
	var order []Node
	seen := map[Node]bool{}
	var visit func(Node)
	visit = func(n Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		for _, input := range Inputs(n) {
			visit(input)
		}
		order = append(order, n)
	}
	for _, root := range roots {
		visit(root)
	}
	return order
}

// Readers counts, for each node, the roots and inputs that point at it.
func Readers(roots ...Node) map[Node]int {
	readers := map[Node]int{}
	for _, root := range roots {
		readers[root]++
	}
	for _, n := range Nodes(roots...) {
		for _, input := range Inputs(n) {
			readers[input]++
		}
	}
	return readers
}

// TransformAll rebuilds plans from the leaves up, and keeps shared nodes shared.
// replace sees each node once, over its new inputs, and must keep its columns.
func TransformAll(roots []Node, replace func(Node) (Node, error)) ([]Node, error) {
	rebuilt := map[Node]Node{}
	lookUp := func(nodes []Node) []Node {
		result := make([]Node, len(nodes))
		for i, n := range nodes {
			result[i] = rebuilt[n]
		}
		return result
	}
	for _, n := range Nodes(roots...) {
		replacement, err := replace(WithInputs(n, lookUp(Inputs(n))...))
		if err != nil {
			return nil, err
		}
		rebuilt[n] = replacement
	}
	return lookUp(roots), nil
}

// Transform is TransformAll for one plan.
func Transform(root Node, replace func(Node) (Node, error)) (Node, error) {
	roots, err := TransformAll([]Node{root}, replace)
	if err != nil {
		return nil, err
	}
	return roots[0], nil
}

// MapAll is TransformAll for a replacement that cannot fail.
func MapAll(roots []Node, replace func(Node) Node) []Node {
	mapped, _ := TransformAll(roots, func(n Node) (Node, error) { return replace(n), nil })
	return mapped
}

// WithExprs is the node with each of its own expressions replaced.
func WithExprs(n Node, replace func(Expr) Expr) Node {
	all := func(exprs []Expr) []Expr {
		result := make([]Expr, len(exprs))
		for i, e := range exprs {
			result[i] = replace(e)
		}
		return result
	}
	switch n := n.(type) {
	case *Filter:
		return changed(n, func(c *Filter) { c.Where = replace(n.Where) })
	case *Project:
		return changed(n, func(c *Project) { c.Exprs = all(n.Exprs) })
	case *Join:
		if n.On != nil {
			return changed(n, func(c *Join) { c.On = replace(n.On) })
		}
	case *Unnest:
		return changed(n, func(c *Unnest) { c.List = replace(n.List) })
	case *Aggregate:
		measures := slices.Clone(n.Measures)
		for i := range measures {
			measures[i].Args = all(measures[i].Args)
		}
		return changed(n, func(c *Aggregate) { c.Measures = measures })
	case *Window:
		functions := slices.Clone(n.Funcs)
		for i := range functions {
			functions[i].Args = all(functions[i].Args)
		}
		return changed(n, func(c *Window) { c.Funcs = functions })
	}
	return n
}

// ExprsOf lists a node's own expressions.
func ExprsOf(n Node) []Expr {
	var exprs []Expr
	WithExprs(n, func(e Expr) Expr {
		exprs = append(exprs, e)
		return e
	})
	return exprs
}

// Scans lists the plans' reads of objects.
func Scans(roots ...Node) []*Scan {
	var scans []*Scan
	for _, n := range Nodes(roots...) {
		if scan, ok := n.(*Scan); ok {
			scans = append(scans, scan)
		}
	}
	return scans
}
