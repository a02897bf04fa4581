package pgwire

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/schema"
)

// serverVersion is the release of PostgreSQL whose catalog clients should expect.
const serverVersion, serverVersionNumber = "16.0", "160000"

const mostSettings, longestSetting = 200, 1024

// reportedSettings are sent at the start, and again when they change.
var reportedSettings = strings.Fields(`application_name client_encoding DateStyle default_transaction_read_only in_hot_standby integer_datetimes
	IntervalStyle is_superuser server_encoding server_version session_authorization standard_conforming_strings TimeZone`)

// fixedSettings keep their values. Setting one to what it does not accept is an error, since results would not be as asked.
var fixedSettings = map[string]struct {
	value   string
	accepts string // spellings in lower case, or * for any
	advice  string
}{
	"client_encoding":               {"UTF8", "utf8 utf-8 unicode sql_ascii", "set the client's encoding to UTF8"},
	"datestyle":                     {"ISO, MDY", "iso iso,mdy iso,dmy iso,ymd", "use TO_CHAR for another form"},
	"timezone":                      {"UTC", "utc etc/utc gmt etc/gmt uct zulu z 0 +00 +00:00 00:00", "use AT TIME ZONE for another zone"},
	"standard_conforming_strings":   {"on", "on true", "write E'...' for text with escapes"},
	"role":                          {"none", "none", "connect with a token that has the role"},
	"default_transaction_isolation": {"read committed", "*", ""},
	"transaction_isolation":         {"read committed", "*", ""},
	"default_transaction_read_only": {"on", "*", ""},
	"transaction_read_only":         {"on", "*", ""},
	"in_hot_standby":                {"off", "", "leave it"},
	"integer_datetimes":             {"on", "", "leave it"},
	"is_superuser":                  {"off", "", "leave it"},
	"lc_collate":                    {"C", "", "leave it"},
	"lc_ctype":                      {"C", "", "leave it"},
	"max_connections":               {strconv.Itoa(mostSessions), "", "leave it"},
	"max_identifier_length":         {"255", "", "leave it"},
	"max_index_keys":                {"32", "", "leave it"},
	"server_encoding":               {"UTF8", "", "leave it"},
	"server_version":                {serverVersion, "", "leave it"},
	"server_version_num":            {serverVersionNumber, "", "leave it"},
}

// settings are a session's, by name in lower case. Only search_path and statement_timeout change what a query does.
type settings struct {
	initial, current map[string]string
	// lasting is current without what SET LOCAL did, and atBegin is current as it was. Both are nil outside a transaction.
	lasting, atBegin map[string]string
	reported         map[string]string
}

func newSettings(user string) settings {
	values := map[string]string{"application_name": "", "extra_float_digits": "1", "intervalstyle": "postgres", "statement_timeout": "0",
		"client_min_messages": "notice", "default_table_access_method": "heap", "search_path": "lake, model, insight, segment, activation", "session_authorization": user}
	for name, fixed := range fixedSettings {
		values[name] = fixed.value
	}
	return settings{current: values, reported: map[string]string{}}
}

func (s *settings) set(name, value string, local bool) error {
	fixed, isFixed := fixedSettings[name]
	_, known := s.current[name]
	_, isDuration := parseTimeout(value)
	switch {
	case value == s.current[name] && known && (isFixed || name == "session_authorization"):
		return nil
	case name == "session_authorization":
		return failure(insufficientPrivilege, "a session stays its token's; connect with another token")
	case isFixed && (fixed.accepts == "*" || slices.Contains(strings.Fields(fixed.accepts), strings.ToLower(strings.ReplaceAll(value, " ", "")))):
		return nil
	case isFixed:
		return failure(featureNotSupported, "%s is always %s here, and cannot be %.64q; %s", name, fixed.value, value, fixed.advice)
	case name == "statement_timeout" && !isDuration:
		return failure(invalidParameterValue, "statement_timeout is milliseconds, or a time such as '30s', not %.64q", value)
	case len(name)+len(value) > longestSetting || !known && len(s.current) >= mostSettings:
		return failure(programLimitExceeded, "a session has at most %d settings of %d bytes each; RESET some", mostSettings, longestSetting)
	case local && s.lasting == nil: // as in PostgreSQL, it ends with its statement
		return nil
	case !local && s.lasting != nil:
		s.lasting[name] = value
	}
	s.current[name] = value
	return nil
}

func (s *settings) reset(name string, local bool) error {
	if _, known := s.current[name]; !known {
		return nil
	}
	return s.set(name, s.initial[name], local)
}

func (s *settings) resetAll() {
	if s.current = maps.Clone(s.initial); s.lasting != nil {
		s.lasting = maps.Clone(s.initial)
	}
}

func (s *settings) begin() { s.lasting, s.atBegin = maps.Clone(s.current), maps.Clone(s.current) }

func (s *settings) end(commit bool) {
	if s.current = s.atBegin; commit {
		s.current = s.lasting
	}
	s.lasting, s.atBegin = nil, nil
}

func parseTimeout(text string) (time.Duration, bool) {
	if _, err := strconv.Atoi(text); err == nil {
		text += "ms"
	}
	timeout, err := time.ParseDuration(strings.NewReplacer(" ", "", "min", "m").Replace(text))
	return timeout, err == nil && timeout >= 0
}

// path lists every layer: first those of search_path, and then the others.
func (s *settings) path() []schema.Layer {
	var path []schema.Layer
	for name := range strings.SplitSeq(s.current["search_path"], ",") {
		path = append(path, schema.Layer(strings.ToLower(strings.Trim(name, ` "`))))
	}
	var layers []schema.Layer
	for _, layer := range append(path, schema.PublicLayers...) {
		if slices.Contains(schema.PublicLayers, layer) && !slices.Contains(layers, layer) {
			layers = append(layers, layer)
		}
	}
	return layers
}

// constants are the functions that describe the session.
func (c *session) constants() map[string]string {
	user := c.caller.Name
	return map[string]string{
		"version":          strings.TrimSpace("PostgreSQL "+serverVersion+" (Tarn "+c.server.Version) + ")",
		"current_database": bind.Database, "current_catalog": bind.Database, "current_schema": string(c.settings.path()[0]),
		"current_user": user, "session_user": user, "current_role": user, "user": user,
	}
}

func (c *session) reportSettings() {
	for _, name := range reportedSettings {
		value := c.settings.current[strings.ToLower(name)]
		if before, sent := c.settings.reported[name]; !sent || before != value {
			c.settings.reported[name] = value
			c.send(&pgproto3.ParameterStatus{Name: name, Value: value})
		}
	}
}
