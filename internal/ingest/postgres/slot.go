package postgres

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/tarndata/tarn/internal/ingest/connector"
)

// place is a connector.Position. A table that is read whole has none.
type place struct {
	Slot string `json:"slot"`
	// Publication is the id of the one that has covered the table since the snapshot.
	Publication string        `json:"publication"`
	LSN         pglogrepl.LSN `json:"lsn"`
	Marks       marks         `json:"marks,omitzero"`
	Polled      polled        `json:"polled,omitzero"`
}

// HasSlot reports whether the server keeps a slot for a position.
func HasSlot(position connector.Position) bool { return placeOf(position).Slot != "" }

func placeOf(position connector.Position) (p place) {
	_ = json.Unmarshal([]byte(position), &p) // no slot means a new snapshot
	return p
}

func (p place) position() connector.Position {
	text, _ := json.Marshal(p) // plain data always encodes
	return connector.Position(text)
}

// slotOf also names the publication that Tarn makes.
func slotOf(owner string) string { return "tarn_" + strings.ToLower(owner) }

// temporarySlot names one that ends with its connection.
func temporarySlot() string { return "tarn_temporary_" + strings.ToLower(rand.Text()) }

func (s *Source) publicationOf(slot string) string {
	if s.settings.Publication != "" {
		return s.settings.Publication
	}
	return slot
}

func (t *table) publishing(publication string) string {
	statement := "CREATE PUBLICATION " + publication + " FOR TABLE " + t.name()
	if t.record["kind"] == "p" {
		statement += " WITH (publish_via_partition_root)"
	}
	return statement
}

// notNamed ends the id of a publication that has the table with all others, with its schema or with its parent.
const notNamed = ".0"

// findPublication gives an id if that publication has every change of every row. The id is another once the table has
// been taken out and put back.
func (s *Source) findPublication(ctx context.Context, t *table, name string) (id string, exists bool, err error) {
	const query = `
		SELECT p.oid || '.' || coalesce(r.oid, 0), pubinsert AND pubupdate AND pubdelete AND pubtruncate AND to_jsonb(r) ->> 'prattrs' IS NULL AND EXISTS (
			SELECT FROM pg_publication_tables t
			WHERE t.pubname = p.pubname AND format('%I.%I', schemaname, tablename) = $2 AND to_jsonb(t) ->> 'rowfilter' IS NULL)
		FROM pg_publication p LEFT JOIN pg_publication_rel r ON r.prpubid = p.oid AND r.prrelid = $3::oid WHERE pubname = $1`
	found, err := s.records(ctx, "id complete", query, name, t.name(), t.record["oid"])
	if len(found) > 0 && found[0].is("complete") {
		id = found[0]["id"]
	}
	return id, len(found) > 0, err
}

// publish makes Tarn's own publication if need be, and says whether it did.
func (s *Source) publish(ctx context.Context, slot string) (id string, made bool, err error) {
	name := s.publicationOf(slot)
	id, exists, err := s.findPublication(ctx, s.table, name)
	if err != nil || id != "" {
		return id, false, err
	} else if name != slot {
		return "", false, fmt.Errorf("the publication %s has just been changed; run again", name)
	}
	if exists {
		_, err = s.query(ctx, "DROP PUBLICATION "+slot)
	}
	if err == nil {
		_, err = s.query(ctx, s.table.publishing(slot))
	}
	if err == nil {
		id, _, err = s.findPublication(ctx, s.table, slot)
	}
	return id, true, err
}

// slotState is the zero value for a slot that does not exist.
type slotState struct {
	exists, usable bool
	confirmed      pglogrepl.LSN
	holder         string // the process that reads it now
}

func (s *Source) findSlot(ctx context.Context, name string) (slot slotState, err error) {
	const query = `SELECT confirmed_flush_lsn, active_pid, database = current_database() AND restart_lsn IS NOT NULL
		AND to_jsonb(s) ->> 'wal_status' <> 'lost' AND to_jsonb(s) ->> 'invalidation_reason' IS NULL FROM pg_replication_slots s WHERE slot_name = $1`
	found, err := s.records(ctx, "confirmed holder usable", query, name)
	if len(found) > 0 {
		slot = slotState{exists: true, usable: found[0].is("usable"), holder: found[0]["holder"]}
		slot.confirmed, _ = pglogrepl.ParseLSN(found[0]["confirmed"]) // it has none while it is being made
	}
	return slot, err
}

// checkPlace asks for a snapshot unless the slot has every change after the request's position.
func (s *Source) checkPlace(ctx context.Context, request connector.Request) (place, error) {
	from := placeOf(request.From)
	switch {
	case !request.Eligible || from.Slot == "":
		return from, reload("compared with the whole table")
	case from.Slot != slotOf(request.Owner):
		return from, reload("this copy of the project needs a slot of its own")
	}
	slot, err := s.findSlot(ctx, from.Slot)
	switch {
	case err != nil:
		return from, err
	case !slot.usable:
		return from, reload("the replication slot was dropped or lost")
	case slot.confirmed > from.LSN:
		return from, reload("the replication slot is ahead of the lake")
	}
	from.Marks, err = s.checkUnlogged(ctx, from)
	return from, err
}

// letGo is how long a server process is given to release the slot after its connection has closed.
const letGo = 5 * time.Second

// Acknowledge implements connector.Holder. A slot that is being followed is left to its follower.
func (s *Source) Acknowledge(ctx context.Context, position connector.Position) error {
	at := placeOf(position)
	if at.Slot == "" {
		return nil
	}
	slot, err := s.findSlot(ctx, at.Slot)
	for deadline := time.Now().Add(letGo); err == nil && slot.holder == strconv.Itoa(int(s.lastSender)) && time.Now().Before(deadline) && pause(ctx, 5*time.Millisecond); {
		slot, err = s.findSlot(ctx, at.Slot)
	}
	if err == nil && slot.usable && slot.holder == "" && slot.confirmed < at.LSN {
		_, err = s.query(ctx, "SELECT pg_replication_slot_advance($1, $2)", at.Slot, at.LSN.String())
	}
	if codeOf(err) == inUse {
		return nil
	}
	return err
}

// Release implements connector.Holder. It leaves a publication that Tarn did not make.
func (s *Source) Release(ctx context.Context, owner string) error {
	name := slotOf(owner)
	err := s.dropSlot(ctx, name)
	if err == nil {
		_, err = s.query(ctx, "DROP PUBLICATION IF EXISTS "+name)
	}
	if err != nil {
		return fmt.Errorf("the replication slot was not removed, and makes the server keep its log (by hand: %s): %w", removal(name), err)
	}
	return nil
}

func (s *Source) dropSlot(ctx context.Context, name string) error {
	for deadline := time.Now().Add(letGo); ; {
		_, err := s.query(ctx, "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1", name)
		if codeOf(err) != inUse || time.Now().After(deadline) || !pause(ctx, 50*time.Millisecond) {
			return err
		}
	}
}

func removal(slot string) string {
	return fmt.Sprintf("SELECT pg_drop_replication_slot('%s'); DROP PUBLICATION IF EXISTS %[1]s", slot)
}
