package server

import "github.com/tarndata/tarn/internal/server/route"

// Routes shows tests the table that the server answers from.
func (s *Server) Routes() []route.Route { return s.routes }
