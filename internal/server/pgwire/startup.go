package pgwire

import (
	"cmp"
	"crypto/tls"
	"io"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/server/auth"
)

const longestPassword = 4096

// start signs a client in. It gives io.EOF if the connection came only to cancel another's query.
func (c *session) start() error {
	hello, err := c.greet()
	if err != nil {
		return err
	}
	if _, secure := c.conn.(*tls.Conn); !secure && !isLocal(c.conn.RemoteAddr()) {
		return failure(invalidAuthorization, "a password would cross the network in the clear; connect with sslmode=require to a server that has --tls-cert")
	}
	if unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(hello.Parameters)), func(name string) bool { return !strings.HasPrefix(name, "_pq_.") }); len(unknown) > 0 {
		c.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: hello.ProtocolVersion, UnrecognizedOptions: unknown})
	}
	user := hello.Parameters["user"]
	if err := c.authenticate(user); err != nil {
		return err
	}
	if database := cmp.Or(hello.Parameters["database"], user); database != bind.Database {
		return failure(invalidCatalogName, "there is no database %.64q; connect to the database %s", database, bind.Database)
	}
	keyBytes := 4
	if hello.ProtocolVersion == pgproto3.ProtocolVersion32 {
		keyBytes = 32
	}
	if err := c.server.enter(c, keyBytes); err != nil {
		return err
	}
	c.send(&pgproto3.AuthenticationOk{})
	if err := c.settle(user, hello.Parameters); err != nil {
		return err
	}
	c.send(&c.key)
	c.in.SetMaxBodyLen(longestMessage)
	return nil
}

func isLocal(peer net.Addr) bool {
	address, ok := peer.(*net.TCPAddr)
	return ok && address.IP.IsLoopback()
}

// greet answers requests for encryption, until the startup message comes.
func (c *session) greet() (*pgproto3.StartupMessage, error) {
	for range 3 { // GSS, TLS, and then the message
		message, err := c.in.ReceiveStartupMessage()
		if err != nil {
			return nil, unreadable(err)
		}
		_, secure := c.conn.(*tls.Conn)
		answer := "N"
		switch message := message.(type) {
		case *pgproto3.StartupMessage:
			return message, nil
		case *pgproto3.CancelRequest:
			c.server.cancel(message)
			return nil, io.EOF
		case *pgproto3.SSLRequest:
			if c.server.TLS != nil && !secure {
				answer = "S"
			}
		}
		if _, err := io.WriteString(c.conn, answer); err != nil {
			return nil, io.EOF
		}
		if answer == "S" {
			c.attach(tls.Server(c.conn, c.server.TLS)) // which drops whatever was sent ahead in the clear
		}
	}
	return nil, failure(protocolViolation, "expected a startup message")
}

func (c *session) authenticate(user string) error {
	c.send(&pgproto3.AuthenticationCleartextPassword{}) // only a token's hash is stored, so SCRAM has nothing to work from
	c.flush()
	c.in.SetMaxBodyLen(longestPassword)
	message, err := c.in.Receive()
	if err != nil {
		return unreadable(err)
	}
	password, ok := message.(*pgproto3.PasswordMessage)
	if !ok {
		return failure(protocolViolation, "expected a password")
	}
	secret := password.Password
	token, err := c.server.Authority.Credential(secret)
	if err != nil || token.Name != user {
		return failure(invalidPassword, "password authentication failed: the user is a token's name, and the password that token; `tarn token create NAME --scope query` makes one")
	}
	if !token.Allows(auth.Query) {
		return failure(invalidAuthorization, "this token lacks the scope query; `tarn token create NAME --scope query` makes one that has it")
	}
	c.caller = auth.Caller{Token: token, Via: "postgres", Recheck: func() error {
		_, err := c.server.Authority.Credential(secret)
		return err
	}}
	return nil
}

// settle applies the settings of the startup message, which RESET returns to.
func (c *session) settle(user string, parameters map[string]string) error {
	c.settings = newSettings(user)
	for option := range strings.FieldsSeq(strings.ReplaceAll(parameters["options"], `\ `, "\x00")) {
		option = strings.TrimPrefix(strings.TrimPrefix(option, "--"), "-c")
		if name, value, ok := strings.Cut(strings.ReplaceAll(option, "\x00", " "), "="); ok {
			parameters[strings.ReplaceAll(name, "-", "_")] = value
		}
	}
	for name, value := range parameters {
		switch name = strings.ToLower(name); {
		case name == "user", name == "database", name == "options", strings.HasPrefix(name, "_pq_."):
		case name == "replication":
			return failure(featureNotSupported, "there is no replication here; read an object's feed over HTTP, or with `tarn changes`")
		default:
			err := c.settings.set(name, value, false)
			if err != nil && (name == "timezone" || name == "datestyle") { // drivers send their machine's, unasked
				c.warn(err.Error())
			} else if err != nil {
				return err
			}
		}
	}
	c.settings.initial = maps.Clone(c.settings.current)
	c.reportSettings()
	return nil
}
