package postgres

import (
	"net/url"
	"os"
	"regexp"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndata/tarn/internal/secret"
)

// PasswordVariable is where the driver looks for a password that an address lacks.
const PasswordVariable = "PGPASSWORD"

// UsesPasswordVariable reports whether connecting to an address would send the value of PasswordVariable.
func UsesPasswordVariable(setting string) bool {
	password := os.Getenv(PasswordVariable)
	if password == "" {
		return false
	}
	address, err := secret.Expand(setting)
	if err != nil {
		return true // it may, once its variables are set
	}
	config, err := pgconn.ParseConfig(address)
	return err != nil || config.Password == password
}

var (
	fileParameter = regexp.MustCompile(`(passfile|servicefile|service|sslkey|sslcert)\s*=`)
	escapedByte   = regexp.MustCompile(`%[[:xdigit:]]{2}`)
)

// CredentialFile names a parameter of the address that makes the driver read credentials from a file, if it has one.
func CredentialFile(setting string) string {
	plain := escapedByte.ReplaceAllStringFunc(setting, func(escaped string) string {
		character, _ := url.QueryUnescape(escaped) // the pattern allows only valid escapes
		return character
	})
	if found := fileParameter.FindStringSubmatch(plain); found != nil {
		return found[1]
	}
	return ""
}
