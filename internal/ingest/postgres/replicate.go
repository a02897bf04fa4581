package postgres

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tarndata/tarn/internal/ingest/connector"
)

const (
	// longestSilence is how long a server that is asked for replies may send nothing.
	longestSilence = 2 * time.Minute
	// A follower reports what is committed this often, and looks this often for changes of the table that log no row.
	reportTime   = time.Second
	describeTime = 10 * time.Second
)

// CatchUp implements connector.Source. If a follower holds the slot, it reads a temporary copy.
func (s *Source) CatchUp(ctx context.Context, request connector.Request, sink connector.Sink) (connector.Position, error) {
	if s.polls(request) {
		return s.poll(ctx, request, sink)
	}
	from, err := s.checkPlace(ctx, request)
	if err != nil {
		return "", err
	}
	end, err := s.endOfLog(ctx)
	if err != nil {
		return "", err
	}
	r, err := s.startReader(ctx, request, sink, from, false)
	if codeOf(err) == inUse {
		r, err = s.startReader(ctx, request, sink, from, true)
	}
	if err != nil {
		return "", asRefusal(err)
	}
	defer hangUp(r.conn)
	const askTime = 100 * time.Millisecond
	for err == nil && (r.at.LSN < end || r.inTransaction) {
		if _, err = r.receive(ctx, askTime); err == nil && time.Since(r.reportedAt) > askTime {
			err = r.report(ctx, from.LSN)
		}
	}
	return r.at.position(), err
}

// endOfLog is past every transaction so far. An empty message flushes those that were committed without waiting.
func (s *Source) endOfLog(ctx context.Context) (pglogrepl.LSN, error) {
	rows, err := s.query(ctx, "SELECT pg_logical_emit_message(true, 'tarn', ''), set_config('synchronous_commit', 'local', true)")
	if code := codeOf(err); code == noPrivilege || code == readOnly {
		rows, err = s.query(ctx, "SELECT pg_current_wal_flush_lsn()")
	}
	if err != nil {
		return 0, err
	}
	return pglogrepl.ParseLSN(string(rows[0][0]))
}

// Follow implements connector.Source.
func (s *Source) Follow(ctx context.Context, request connector.Request, feed connector.Feed) error {
	from, err := s.checkPlace(ctx, request)
	if err != nil {
		return err
	}
	s.Close()
	r, err := s.startReader(ctx, request, feed, from, false)
	for deadline := time.Now().Add(letGo); codeOf(err) == inUse && time.Now().Before(deadline) && pause(ctx, 100*time.Millisecond); {
		r, err = s.startReader(ctx, request, feed, from, false)
	}
	if err != nil {
		return asRefusal(err)
	}
	defer hangUp(r.conn)
	describedAt := time.Now()
	for err = feed.Checkpoint(request.From); err == nil; {
		var moved bool
		demands := r.demands
		if moved, err = r.receive(ctx, reportTime); moved && err == nil {
			err = feed.Checkpoint(r.at.position())
		}
		if err == nil && (r.reshaped || time.Since(describedAt) > describeTime) {
			if r.at.Marks, err = s.checkUnlogged(ctx, r.at); err != nil {
				return err
			}
			now, err := s.describe(ctx, s.wanted)
			if err != nil || !reflect.DeepEqual(now.described, s.table.described) {
				return err
			}
			describedAt, r.reshaped = time.Now(), false
		}
		// A server that is shutting down insists until all that it sent is confirmed, or the connection ends.
		const insistence = 3
		if r.demands >= insistence {
			return errors.New("PostgreSQL is shutting down")
		}
		if due := time.Since(r.reportedAt) >= reportTime; err == nil && (due || r.demands > demands) {
			if err = r.report(ctx, placeOf(feed.Committed()).LSN); due {
				r.demands = 0
			}
		}
	}
	return err
}

// reader takes a slot's messages.
type reader struct {
	decoder
	conn *pgconn.PgConn
	// at is the place before which every transaction has been given whole.
	at                  place
	inTransaction       bool
	heardAt, reportedAt time.Time
	demands             int // for a reply, since the last report that was not asked for
}

func (s *Source) startReader(ctx context.Context, request connector.Request, sink connector.Sink, from place, copied bool) (*reader, error) {
	conn, err := s.connect(ctx, true)
	if err != nil {
		return nil, err
	}
	slot := from.Slot
	if copied {
		slot = temporarySlot()
		err = conn.Exec(ctx, fmt.Sprintf("SELECT pg_copy_logical_replication_slot('%s', '%s', true)", from.Slot, slot)).Close()
	}
	if err == nil {
		publication := "publication_names '" + strings.ReplaceAll(quoteName(s.publicationOf(from.Slot)), "'", "''") + "'"
		err = pglogrepl.StartReplication(ctx, conn, slot, from.LSN, pglogrepl.StartReplicationOptions{PluginArgs: []string{"proto_version '1'", publication}})
	}
	if err != nil {
		hangUp(conn)
		return nil, fmt.Errorf("read the replication slot: %w", err)
	}
	s.lastSender = conn.PID()
	return &reader{decoder: decoder{Source: s, request: request, sink: sink}, conn: conn, at: from, heardAt: time.Now(), reportedAt: time.Now()}, nil
}

// report confirms a place, and asks how far the server has read.
func (r *reader) report(ctx context.Context, committed pglogrepl.LSN) error {
	r.reportedAt = time.Now()
	return pglogrepl.SendStandbyStatusUpdate(ctx, r.conn, pglogrepl.StandbyStatusUpdate{WALWritePosition: committed, ReplyRequested: true})
}

// receive handles at most one message, and reports whether the reader is now between transactions.
func (r *reader) receive(ctx context.Context, wait time.Duration) (between bool, err error) {
	waiting, cancel := context.WithTimeout(ctx, wait)
	message, err := r.conn.ReceiveMessage(waiting)
	cancel()
	switch {
	case ctx.Err() != nil:
		return false, ctx.Err()
	case pgconn.Timeout(err) && time.Since(r.heardAt) < longestSilence:
		return false, nil
	case err != nil:
		return false, fmt.Errorf("lost the connection to PostgreSQL: %w", err)
	}
	r.heardAt = time.Now()
	switch m := message.(type) {
	case *pgproto3.ErrorResponse:
		return false, fmt.Errorf("read the replication slot: %w", pgconn.ErrorResponseToPgError(m))
	case *pgproto3.CopyDone, *pgproto3.CommandComplete:
		return false, errors.New("PostgreSQL is shutting down")
	case *pgproto3.CopyData:
		return r.handle(ctx, m.Data)
	}
	return false, nil
}

func (r *reader) handle(ctx context.Context, data []byte) (between bool, err error) {
	if len(data) > 0 && data[0] == pglogrepl.PrimaryKeepaliveMessageByteID {
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		if keepalive.ReplyRequested {
			r.demands++
		}
		if !r.inTransaction {
			r.at.LSN = max(r.at.LSN, keepalive.ServerWALEnd)
		}
		return !r.inTransaction, err
	}
	if len(data) == 0 || data[0] != pglogrepl.XLogDataByteID {
		return false, nil
	}
	logged, err := pglogrepl.ParseXLogData(data[1:])
	if err != nil || len(logged.WALData) == 0 {
		return false, err
	}
	message, err := pglogrepl.Parse(logged.WALData)
	if err != nil {
		return false, fmt.Errorf("decode a change: %w", err)
	}
	switch m := message.(type) {
	case *pglogrepl.BeginMessage:
		r.inTransaction, r.transaction = true, m.Xid
	case *pglogrepl.CommitMessage:
		r.inTransaction, r.at.LSN = false, max(r.at.LSN, m.TransactionEndLSN)
	default:
		err = r.decode(ctx, message)
	}
	return !r.inTransaction, err
}
