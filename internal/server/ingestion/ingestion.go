// Package ingestion serves Data 360's Ingestion API.
package ingestion

import (
	"net/http"

	"github.com/tarndata/tarn/internal/schedule"
)

// Route is a pattern of http.ServeMux and its handler. Whoever mounts it checks the token.
type Route struct {
	Pattern string
	Handler http.Handler
}

// Routes lists the streaming and bulk routes.
func Routes(*schedule.Scheduler) []Route { return nil }
