package pgwire

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
)

// This file answers the messages of the extended protocol.

func (c *session) parse(message *pgproto3.Parse) error {
	if message.Name == "" {
		delete(c.statements, "")
	} else if c.statements[message.Name] != nil {
		return failure(duplicateStatement, "the prepared statement %.64q exists already; close it first", message.Name)
	}
	statements, err := split(message.Query)
	if err != nil {
		return err
	}
	if len(statements) > 1 {
		return failure(syntaxError, "a prepared statement holds one command; send each on its own")
	}
	st := statements[0]
	if err := c.admit(st); err != nil {
		return err
	}
	st.stated = append(slices.Clone(message.ParameterOIDs), make([]uint32, max(0, len(st.stated)-len(message.ParameterOIDs)))...)
	st.size = len(message.Name) + len(message.Query) + 8*len(st.stated)
	size := st.size
	for _, other := range c.statements {
		size += other.size
	}
	if message.Name != "" && (len(c.statements) >= mostStatements || size > mostPrepared) {
		return failure(programLimitExceeded, "a session keeps at most %d prepared statements, of %d bytes in all; close some, or run DEALLOCATE ALL", mostStatements, mostPrepared)
	}
	c.statements[message.Name] = st
	c.send(&pgproto3.ParseComplete{})
	return nil
}

func (c *session) findStatement(name string) (*statement, error) {
	if st := c.statements[name]; st != nil {
		return st, nil
	}
	return nil, failure(invalidStatementName, "there is no prepared statement %.64q; prepare it again", name)
}

func (c *session) findPortal(name string) (*portal, error) {
	if p := c.portals[name]; p != nil {
		return p, nil
	}
	return nil, failure(invalidCursorName, "there is no portal or cursor %.64q; one lasts until its transaction ends", name)
}

// makeRoom checks that a portal of that name may be opened.
func (c *session) makeRoom(name string) error {
	const longestName = 1024
	switch {
	case name == "":
		c.closePortal("")
	case c.portals[name] != nil:
		return failure(duplicateCursor, "the portal or cursor %.64q exists already; close it first", name)
	case len(c.portals) >= mostPortals || len(name) > longestName:
		return failure(programLimitExceeded, "a session has at most %d open portals and cursors, with names of %d bytes; close some", mostPortals, longestName)
	}
	return nil
}

func (c *session) bind(ctx context.Context, message *pgproto3.Bind) error {
	st, err := c.findStatement(message.PreparedStatement)
	if err != nil {
		return err
	}
	if err := c.makeRoom(message.DestinationPortal); err != nil {
		return err
	}
	if len(message.Parameters) != len(st.stated) {
		return failure(protocolViolation, "the statement takes %d parameters, but got %d", len(st.stated), len(message.Parameters))
	}
	binary, err := binaryAmong(message.ParameterFormatCodes, len(st.stated))
	if err != nil {
		return err
	}
	values := make([]*string, len(st.stated))
	for i, value := range message.Parameters {
		oid := st.stated[i]
		if binary[i] && value != nil && (oid == 0 || oid == pgtype.UnknownOID) {
			described, err := c.description(ctx, st)
			if err != nil {
				return err
			}
			oid = described.parameters[i]
		}
		if values[i], err = readParameter(value, oid, binary[i]); err != nil {
			return failure(stateOf(err).code, "parameter $%d: %v", i+1, err)
		}
	}
	p, err := c.open(ctx, st, values, message.ResultFormatCodes)
	if err != nil {
		return err
	}
	c.portals[message.DestinationPortal] = p
	c.send(&pgproto3.BindComplete{})
	return nil
}

// binaryAmong spells out format codes, of which one stands for all, and none for text.
func binaryAmong(codes []int16, count int) ([]bool, error) {
	if len(codes) > 1 && len(codes) != count || slices.ContainsFunc(codes, func(code int16) bool { return code < 0 || code > 1 }) {
		return nil, failure(protocolViolation, "expected one format, 0 or 1, for all or for each of %d values", count)
	}
	binary := make([]bool, count)
	for i := range binary {
		binary[i] = len(codes) > 0 && codes[min(i, len(codes)-1)] == pgtype.BinaryFormatCode
	}
	return binary, nil
}

func (c *session) describe(ctx context.Context, message *pgproto3.Describe) error {
	switch message.ObjectType {
	case 'P':
		p, err := c.findPortal(message.Name)
		if err != nil {
			return err
		}
		c.sendColumns(p.columns)
	case 'S':
		st, err := c.findStatement(message.Name)
		if err != nil {
			return err
		}
		described, err := c.description(ctx, st)
		if err != nil {
			return err
		}
		c.send(&pgproto3.ParameterDescription{ParameterOIDs: described.parameters})
		c.sendColumns(described.columns)
	default:
		return failure(protocolViolation, "Describe takes S or P, not %q", message.ObjectType)
	}
	return nil
}

func (c *session) execute(ctx context.Context, message *pgproto3.Execute) error {
	p, err := c.findPortal(message.Portal)
	if err != nil {
		return err
	}
	if err := c.admit(p.statement); err != nil {
		return err
	}
	return c.run(ctx, p, int64(max(0, int32(message.MaxRows))))
}

func (c *session) close(message *pgproto3.Close) error {
	switch message.ObjectType {
	case 'P':
		c.closePortal(message.Name)
	case 'S':
		delete(c.statements, message.Name)
	default:
		return failure(protocolViolation, "Close takes S or P, not %q", message.ObjectType)
	}
	c.send(&pgproto3.CloseComplete{})
	return nil
}
