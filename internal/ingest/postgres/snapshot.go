package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/schema"
)

// Snapshot implements connector.Source.
func (s *Source) Snapshot(ctx context.Context, request connector.Request, sink connector.Sink) (connector.Position, error) {
	slot, earlier := slotOf(request.Owner), placeOf(request.From).Slot
	if earlier != "" && earlier != slot {
		sink.Warn(fmt.Sprintf("the slot %s belongs to the project from which this was copied; if that is gone, run %s", earlier, removal(earlier)))
	} else if earlier != "" {
		found, err := s.findSlot(ctx, slot)
		if err == nil && !found.exists {
			sink.Warn(fmt.Sprintf("the slot %s is not on this server; if the stream read another before, run there %s", slot, removal(slot)))
		}
	}
	if request.Eligible {
		position, err := s.snapshotAtSlot(ctx, request, sink)
		return position, asRefusal(err)
	}
	conn, err := s.connect(ctx, false)
	if err != nil {
		return "", err
	}
	defer hangUp(conn)
	var position connector.Position
	if s.polls(request) {
		at, err := s.beginPoll(ctx, conn)
		if position = (place{Polled: at}).position(); err != nil {
			return "", err
		}
	}
	if err := s.readAll(ctx, conn, request, sink); err != nil {
		return "", err
	}
	if earlier == slot { // nothing will advance it now
		if err := s.Release(ctx, request.Owner); err != nil {
			sink.Warn(err.Error())
			return request.From, nil
		}
	}
	return position, nil
}

// asRefusal recognizes the errors that waiting does not cure, and that reading in batch avoids.
func asRefusal(err error) error {
	refusal, fromServer := errors.AsType[*pgconn.PgError](err)
	if !fromServer {
		return err
	}
	remedy, known := map[string]string{
		overLimit:    "raise max_replication_slots, or drop unused slots: a stream holds one, and another while it loads",
		tooManyUsers: "raise max_wal_senders",
		notAllowed:   "allow the user's replication connections in pg_hba.conf",
		noPrivilege:  "grant that right",
		readOnly:     "have the table's owner make a publication, and set publication:",
	}[refusal.Code]
	if !known {
		return err
	}
	return &connector.Ineligible{Reason: refusal.Message + "; " + remedy}
}

// snapshotAtSlot reads the table as it was when a temporary slot began. The stream's own slot is made from that only at
// the end, so a load that fails or is killed leaves none. If the stream has one already it is older, and so serves.
func (s *Source) snapshotAtSlot(ctx context.Context, request connector.Request, sink connector.Sink) (_ connector.Position, err error) {
	conn, err := s.connect(ctx, true)
	if err != nil {
		return "", err
	}
	defer hangUp(conn)
	at, temporary := place{Slot: slotOf(request.Owner)}, temporarySlot()
	var made bool
	if at.Publication, made, err = s.publish(ctx, at.Slot); err != nil {
		return "", err
	}
	defer func() {
		if err != nil && made {
			_, _ = s.query(ctx, "DROP PUBLICATION "+at.Slot) // the first error says more
		}
	}()
	if at.Marks, err = s.readMarks(ctx, at.Slot); err != nil { // first, so that a change during the snapshot brings another
		return "", err
	}
	if at.LSN, err = s.beginAtSlot(ctx, conn, temporary); err != nil {
		return "", err
	}
	if err := s.readAll(ctx, conn, request, sink); err != nil {
		return "", err
	}
	s.Close() // it may have been idle for long
	slot, err := s.findSlot(ctx, at.Slot)
	if err != nil || slot.usable && slot.confirmed <= at.LSN {
		return at.position(), err
	}
	if err = s.dropSlot(ctx, at.Slot); err == nil {
		_, err = s.query(ctx, "SELECT pg_copy_logical_replication_slot($1, $2, false)", temporary, at.Slot)
	}
	return at.position(), err
}

// beginAtSlot leaves a transaction open that sees all before the slot's start, and nothing after. A table that is
// rewritten before it is locked would look empty to it, so then it begins again.
func (s *Source) beginAtSlot(ctx context.Context, conn *pgconn.PgConn, temporary string) (pglogrepl.LSN, error) {
	const attempts = 10
	check := fmt.Sprintf("SELECT FROM %s LIMIT 0; SELECT FROM pg_class WHERE oid = %s AND relfilenode <> pg_relation_filenode(oid)", s.table.name(), s.table.record["oid"])
	for range attempts {
		if err := conn.Exec(ctx, "BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ").Close(); err != nil {
			return 0, err
		}
		slot, err := pglogrepl.CreateReplicationSlot(ctx, conn, temporary, "pgoutput", pglogrepl.CreateReplicationSlotOptions{Temporary: true, SnapshotAction: "USE_SNAPSHOT"})
		if err != nil {
			return 0, fmt.Errorf("make a replication slot: %w", err)
		}
		results, err := conn.Exec(ctx, check).ReadAll()
		if err != nil {
			return 0, fmt.Errorf("read %s: %w", s.table.name(), err)
		} else if results[len(results)-1].CommandTag.RowsAffected() == 0 {
			return pglogrepl.ParseLSN(slot.ConsistentPoint)
		}
		if err := cmp.Or(conn.Exec(ctx, "ROLLBACK").Close(), conn.Exec(ctx, "DROP_REPLICATION_SLOT "+temporary).Close()); err != nil {
			return 0, err
		}
	}
	return 0, fmt.Errorf("%s was rewritten each time that a snapshot began; run again when it is quieter", s.table.name())
}

func (s *Source) readAll(ctx context.Context, conn *pgconn.PgConn, request connector.Request, sink connector.Sink) error {
	return s.readWhere(ctx, conn, request.Fields, "true", sink.Row)
}

// readWhere holds one row at a time. After an error the connection is good only for closing.
func (s *Source) readWhere(ctx context.Context, conn *pgconn.PgConn, fields []connector.Field, condition string, take func([]schema.Value) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := conn.Exec(ctx, "SELECT "+quoteNames(fields)+" FROM "+s.table.name()+" WHERE "+condition)
	values := make([]schema.Value, len(fields))
	for results.NextResult() {
		rows := results.ResultReader()
		for rows.NextRow() {
			for i, raw := range rows.Values() {
				values[i] = valueOf(raw, fields[i].Type.Kind)
			}
			if err := take(values); err != nil {
				cancel()
				_ = results.Close() // it reports only the cancellation
				return err
			}
		}
	}
	if err := results.Close(); err != nil {
		return fmt.Errorf("read %s: %w", s.table.name(), err)
	}
	return nil
}
