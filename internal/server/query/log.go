package query

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/server/auth"
)

// Logged logs which fields of which objects the caller reads. It names no value and no query, which may be personal.
func Logged(ctx context.Context, log *slog.Logger, read func(context.Context) error) error {
	var mutex sync.Mutex
	touched := map[string][]string{}
	err := read(lake.Watched(ctx, func(object schema.Name, fields []string) {
		mutex.Lock()
		defer mutex.Unlock()
		touched[object.String()] = append(touched[object.String()], fields...)
	}))
	var objects []string
	for _, name := range slices.Sorted(maps.Keys(touched)) {
		objects = append(objects, name+"("+strings.Join(slices.Compact(slices.Sorted(slices.Values(touched[name]))), ",")+")")
	}
	if len(objects) > 0 {
		log.InfoContext(ctx, "read", append(auth.CallerOf(ctx).Attributes(), "objects", strings.Join(objects, " "), "completed", err == nil)...)
	}
	return err
}
