package catalog

import (
	"context"
	"crypto/rand"
	"strings"
)

const idSetting = "id"

// ID tells this lake from every other. It is made on first use, and goes with the lake when that is copied or moved.
func (c *Catalog) ID(ctx context.Context) (id string, err error) {
	const query = "SELECT value FROM tarn_settings WHERE name = ?"
	if err := each(ctx, c.db, query, list(idSetting), list(&id), nil); err != nil || id != "" {
		return id, c.named(err)
	}
	err = c.write(ctx, synced, func(t *transaction) {
		t.exec("INSERT INTO tarn_settings VALUES (?, ?) ON CONFLICT DO NOTHING", idSetting, strings.ToLower(rand.Text()))
		t.scan(query, list(idSetting), &id)
	})
	return id, err
}
