package connect

import (
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
)

const defaultPort = "15002"

// Address is a Spark Connect connection string, such as sc://host:15002/;use_ssl=true;token=T.
type Address struct {
	// Host has the port too. It is the only part that may be shown.
	Host    string
	tls     bool
	user    string
	headers map[string]string
}

// ParseAddress reads a connection string. Its errors do not quote the string, which may hold a token.
func ParseAddress(text string) (Address, error) {
	rest, hasScheme := strings.CutPrefix(text, "sc://")
	host, parameters, _ := strings.Cut(rest, "/")
	parsed, err := url.Parse("sc://" + host)
	if !hasScheme || err != nil || parsed.Hostname() == "" || parsed.Host != host || strings.Contains(host, ";") || parameters != "" && parameters[0] != ';' {
		return Address{}, errors.New("is not the address of a Spark Connect server; write sc://host:15002, or sc://host:15002/;token=${NAME}")
	}
	port := parsed.Port()
	if port == "" {
		port = defaultPort
	} else if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return Address{}, errors.New("has a port above 65535; Spark Connect's usual one is " + defaultPort)
	}
	address := Address{Host: net.JoinHostPort(parsed.Hostname(), port), user: "tarn", headers: map[string]string{}}
	for _, parameter := range strings.FieldsFunc(parameters, func(r rune) bool { return r == ';' }) {
		name, escaped, hasValue := strings.Cut(parameter, "=")
		value, err := url.PathUnescape(escaped)
		if !hasValue || name == "" || err != nil {
			return Address{}, errors.New("has a parameter that is not name=value; separate them with ; and escape values as in a URL")
		}
		switch name = strings.ToLower(name); name {
		case "use_ssl":
			address.tls = strings.EqualFold(value, "true")
		case "token":
			address.headers["authorization"] = "Bearer " + value
		case "user_id":
			address.user = value
		case "session_id", "user_agent": // each step has a session of its own
		default:
			address.headers[name] = value
		}
	}
	// As in Spark's own clients, a token leaves the machine only over TLS.
	if local := parsed.Hostname() == "localhost" || net.ParseIP(parsed.Hostname()).IsLoopback(); !local && address.headers["authorization"] != "" {
		address.tls = true
	}
	return address, nil
}
