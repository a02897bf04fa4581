package catalog

import (
	"context"
	"crypto/rand"
	"strings"
)

// set removes a setting whose value is empty.
func (t *transaction) set(name, value string) {
	if value == "" {
		t.exec("DELETE FROM tarn_settings WHERE name = ?", name)
		return
	}
	t.exec("INSERT INTO tarn_settings VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value", name, value)
}

// SetSetting stores a value of the writer's that a power cut may forget.
func (c *Catalog) SetSetting(ctx context.Context, name, value string) error {
	return c.change(ctx, unsynced, func(t *transaction) { t.set(name, value) })
}

// SetSettings stores values together and durably, and removes those that are empty. It needs no lease.
// Other processes hear the event, if there is one.
func (c *Catalog) SetSettings(ctx context.Context, values map[string]string, event Event) error {
	return c.write(ctx, synced, func(t *transaction) {
		for name, value := range values {
			t.set(name, value)
		}
		if event != "" {
			c.announce(t, event)
		}
	})
}

// Setting is empty if there is none.
func (c *Catalog) Setting(ctx context.Context, name string) (value string, err error) {
	err = c.each(ctx, c.db, "SELECT value FROM tarn_settings WHERE name = ?", list(name), list(&value), nil)
	return value, c.named(err)
}

// Settings gives the settings whose names start with a prefix, by the rest of their names.
func (c *Catalog) Settings(ctx context.Context, prefix string) (map[string]string, error) {
	var name, value string
	settings := map[string]string{}
	err := c.each(ctx, c.db, "SELECT name, value FROM tarn_settings", nil, list(&name, &value), func() error {
		if rest, found := strings.CutPrefix(name, prefix); found {
			settings[rest] = value
		}
		return nil
	})
	return settings, c.named(err)
}

// Establish gives a setting the value unless it has one, and returns the one that it has.
func (c *Catalog) Establish(ctx context.Context, name, proposed string) (value string, err error) {
	const query = "SELECT value FROM tarn_settings WHERE name = ?"
	if err := c.each(ctx, c.db, query, list(name), list(&value), nil); err != nil || value != "" {
		return value, c.named(err)
	}
	err = c.write(ctx, synced, func(t *transaction) {
		t.exec("INSERT INTO tarn_settings VALUES (?, ?) ON CONFLICT DO NOTHING", name, proposed)
		t.scan(query, list(name), &value)
	})
	return value, err
}

// ID tells this lake from every other. It is made on first use, and goes with the lake when that is copied or moved.
func (c *Catalog) ID(ctx context.Context) (string, error) {
	return c.Establish(ctx, "id", strings.ToLower(rand.Text()))
}
