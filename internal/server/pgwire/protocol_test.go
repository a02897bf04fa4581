package pgwire

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/query"
)

func TestMain(m *testing.M) {
	pipeline.ServeIfQueryEngine()
	m.Run()
}

// scripted is a connection in memory, whose client has sent all that it will.
type scripted struct {
	net.Conn
	in   io.Reader
	out  bytes.Buffer
	peer net.IP
}

func (s *scripted) Read(to []byte) (int, error)       { return s.in.Read(to) }
func (s *scripted) Write(content []byte) (int, error) { return s.out.Write(content) }
func (s *scripted) RemoteAddr() net.Addr              { return &net.TCPAddr{IP: s.peer} }
func (s *scripted) Close() error                      { return nil }
func (s *scripted) SetDeadline(time.Time) error       { return nil }
func (s *scripted) SetReadDeadline(time.Time) error   { return nil }
func (s *scripted) SetWriteDeadline(time.Time) error  { return nil }

const password = "a-token-for-tests"

func withServer(t testing.TB, use func(*Server)) {
	project := pipelinetest.New(t, "# Empty.\n")
	project.With(func(p *pipeline.Pipeline) error {
		queries := query.New(func() *pipeline.Pipeline { return p }, query.Limits{Time: 20 * time.Second})
		defer queries.Close()
		queries.Log = slog.New(slog.DiscardHandler)
		s := &Server{Options: Options{Authority: auth.NewAuthority(auth.NewStore(project.Dir), password), Queries: queries, Log: queries.Log}, sessions: map[uint32]*session{}}
		defer s.catalog.Close()
		use(s)
		return nil
	})
}

func encoded(messages ...pgproto3.FrontendMessage) (sent []byte) {
	for _, message := range messages {
		sent, _ = message.Encode(sent)
	}
	return sent
}

var (
	hello  = encoded(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": auth.Environment, "database": "tarn"}})
	signIn = slices.Concat(hello, encoded(&pgproto3.PasswordMessage{Password: password}))
)

// transcript names the server's messages after its greeting, an error by its severity and code.
func transcript(ctx context.Context, s *Server, peer net.IP, sent []byte) string {
	conn := &scripted{in: bytes.NewReader(sent), peer: peer}
	s.serve(ctx, conn)
	var names []string
	for in := pgproto3.NewFrontend(bytes.NewReader(bytes.TrimLeft(conn.out.Bytes(), "N")), nil); ; {
		switch message, err := in.Receive(); message := message.(type) {
		case nil:
			if err != io.ErrUnexpectedEOF { //nolint:errorlint // it is never wrapped
				names = append(names, "unreadable")
			}
			return strings.TrimPrefix(strings.Join(names, " "), "AuthenticationCleartextPassword AuthenticationOk BackendKeyData ReadyForQuery ")
		case *pgproto3.ParameterStatus:
		case *pgproto3.ErrorResponse:
			names = append(names, message.Severity+":"+message.Code)
		default:
			names = append(names, strings.TrimPrefix(fmt.Sprintf("%T", message), "*pgproto3."))
		}
	}
}

var loopback = net.IPv4(127, 0, 0, 1)

func binaryCall(sql string, oid uint32, value string) []byte {
	return encoded(&pgproto3.Parse{Query: sql, ParameterOIDs: []uint32{oid}},
		&pgproto3.Bind{ParameterFormatCodes: []int16{1}, Parameters: [][]byte{[]byte(value)}, ResultFormatCodes: []int16{1}}, &pgproto3.Execute{}, &pgproto3.Sync{})
}

// exchanges follow a sign-in.
var exchanges = []struct {
	sent []byte
	want string
}{
	{[]byte("Q\x7f\xff\xff\xff"), "FATAL:54000"}, // and no body is waited for
	{[]byte("Q\x00\x00\x00\x03"), "FATAL:08P01"},
	{[]byte("?\x00\x00\x00\x04"), "FATAL:08P01"},
	{[]byte("B\x00\x00\x00\x08\x00\x00\xff\xff"), "FATAL:08P01"},
	{encoded(&pgproto3.PasswordMessage{}), "FATAL:08P01"},
	{encoded(&pgproto3.Query{String: "SELECT '\xff'"}), "ERROR:42601 ReadyForQuery"},
	{encoded(&pgproto3.Query{String: "SELECT " + strings.Repeat("(", 300)}), "ERROR:42601 ReadyForQuery"},
	{encoded(&pgproto3.Query{String: "SELECT $65536"}), "ERROR:42601 ReadyForQuery"},
	{encoded(&pgproto3.FunctionCall{}), "ERROR:0A000 ReadyForQuery"},
	{encoded(&pgproto3.Query{String: "BEGIN; SET LOCAL a.b TO 1, 'x'; SHOW a.b; DECLARE c CURSOR FOR SELECT E'\\n', $$a$$; FETCH 1 IN c; CLOSE c; END"}),
		"CommandComplete CommandComplete RowDescription DataRow CommandComplete CommandComplete RowDescription DataRow CommandComplete CommandComplete CommandComplete ReadyForQuery"},
	{encoded(&pgproto3.Parse{Query: "SELECT 1; SELECT 2"}, &pgproto3.Bind{}, &pgproto3.Execute{}, &pgproto3.Sync{}, &pgproto3.Query{}),
		"ERROR:42601 ReadyForQuery EmptyQueryResponse ReadyForQuery"},
	{encoded(&pgproto3.Parse{Query: "SELECT $1"}, &pgproto3.Bind{}, &pgproto3.Sync{}), "ParseComplete ERROR:08P01 ReadyForQuery"},
	{encoded(&pgproto3.Parse{Query: "SELECT 1"}, &pgproto3.Bind{ResultFormatCodes: []int16{0, 1}}, &pgproto3.Sync{}), "ParseComplete ERROR:08P01 ReadyForQuery"},
	{encoded(&pgproto3.Parse{Name: "s", Query: "VALUES (1), (2), (3)"}, &pgproto3.Describe{ObjectType: 'S', Name: "s"}, &pgproto3.Bind{PreparedStatement: "s"},
		&pgproto3.Execute{MaxRows: 2}, &pgproto3.Execute{MaxRows: 2}, &pgproto3.Sync{}, &pgproto3.Execute{}, &pgproto3.Sync{}),
		"ParseComplete ParameterDescription RowDescription BindComplete DataRow DataRow PortalSuspended DataRow CommandComplete ReadyForQuery ERROR:34000 ReadyForQuery"},
	{binaryCall("SELECT $1", pgtype.NumericOID, "\x00\x01\x00\x00\x00\x00\x00\x00\x00\x07"), "ParseComplete BindComplete DataRow CommandComplete ReadyForQuery"},
	{binaryCall("SELECT now() - $1", pgtype.IntervalOID, strings.Repeat("\x00", 15)+"\x01"), "ParseComplete BindComplete DataRow CommandComplete ReadyForQuery"},
	{binaryCall("SELECT $1", pgtype.Int8OID, "\x01"), "ParseComplete ERROR:22P03 ReadyForQuery"},
	{binaryCall("SELECT $1", pgtype.TextOID, "a\x00b"), "ParseComplete ERROR:22021 ReadyForQuery"},
	{binaryCall("SELECT 1 = ANY($1)", pgtype.Int4ArrayOID, "\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x17\x7f\xff\xff\xff\x00\x00\x00\x01"), "ParseComplete ERROR:22P03 ReadyForQuery"},
	{binaryCall("SELECT 1 = ANY($1)", pgtype.Int4ArrayOID, "\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x17\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x04\x00\x00\x00\x01"),
		"ParseComplete BindComplete DataRow CommandComplete ReadyForQuery"},
}

func TestMessages(t *testing.T) {
	withServer(t, func(s *Server) {
		expect := func(peer net.IP, sent []byte, want string) {
			t.Helper()
			if got := transcript(t.Context(), s, peer, sent); got != want {
				t.Errorf("%.200q\n got %s\nwant %s", bytes.TrimPrefix(sent, signIn), got, want)
			}
		}
		for _, exchange := range exchanges {
			expect(loopback, slices.Concat(signIn, exchange.sent), exchange.want)
		}
		expect(net.IPv4(192, 0, 2, 1), signIn, "FATAL:28000") // before a password is asked for
		expect(loopback, []byte("GET / HTTP/1.1\r\n\r\n"), "FATAL:08P01")
		expect(loopback, bytes.Repeat(encoded(&pgproto3.SSLRequest{}), 4), "FATAL:08P01")
		expect(loopback, slices.Concat(hello, []byte("p\x00\x01\x00\x00")), "AuthenticationCleartextPassword FATAL:54000")
		expect(loopback, slices.Concat(hello, encoded(&pgproto3.Query{String: "SELECT 1"})), "AuthenticationCleartextPassword FATAL:08P01")

		many := signIn
		for i := range mostStatements + 1 {
			many = slices.Concat(many, encoded(&pgproto3.Parse{Name: fmt.Sprint(i)}))
		}
		expect(loopback, many, strings.Repeat("ParseComplete ", mostStatements)+"ERROR:54000")
		if len(s.sessions) != 0 {
			t.Errorf("%d sessions are left", len(s.sessions))
		}
		for range mostSessions {
			_ = s.enter(&session{}, 4)
		}
		expect(loopback, signIn, "AuthenticationCleartextPassword FATAL:53300")
	})
}

// FuzzSession holds that any bytes get well-formed answers, and no internal error.
func FuzzSession(f *testing.F) {
	for _, exchange := range exchanges {
		f.Add(true, exchange.sent)
	}
	f.Add(false, signIn)
	withServer(f, func(s *Server) {
		f.Fuzz(func(t *testing.T, signedIn bool, sent []byte) {
			if signedIn {
				sent = slices.Concat(signIn, sent)
			}
			expectSound(t, s, sent)
		})
	})
}

// FuzzStatement is FuzzSession for well-framed statements, with one parameter.
func FuzzStatement(f *testing.F) {
	f.Add("SELECT $1 + 1, CASE WHEN true THEN $1 END WHERE 'a' !~~ E'\\x41' COLLATE \"C\" LIMIT $1", uint32(0), "1")
	f.Add("SELECT now() - $1::interval", uint32(0), "1 mon 2 days -03:00:00.5")
	f.Add("SELECT 'a' <> ALL(CAST($1 AS text[]))", uint32(pgtype.TextArrayOID), `{a,"b\"",NULL}`)
	f.Add("DECLARE c NO SCROLL CURSOR WITH HOLD FOR SELECT date_trunc($1, now())", uint32(pgtype.VarcharOID), "day")
	f.Add("SET SESSION search_path TO lake, \"$user\"", uint32(pgtype.NumericOID), "\x00\x01\x00\x00\x00\x00\x00\x00\x00\x07")
	withServer(f, func(s *Server) {
		f.Fuzz(func(t *testing.T, sql string, oid uint32, value string) {
			inText := encoded(&pgproto3.Describe{ObjectType: 'S'}, &pgproto3.Bind{Parameters: [][]byte{[]byte(value)}}, &pgproto3.Execute{}, &pgproto3.Sync{})
			expectSound(t, s, slices.Concat(signIn, binaryCall(sql, oid, value), inText))
		})
	})
}

func expectSound(t *testing.T, s *Server, sent []byte) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	if got := transcript(ctx, s, loopback, sent); strings.Contains(got, internalError) || strings.Contains(got, "unreadable") {
		t.Errorf("%q gave %s", sent, got)
	}
}
