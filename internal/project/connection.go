package project

import (
	"fmt"
	"regexp"
	"strings"
)

// Connection is a definition's way to another machine: the settings whose ${NAME} are read, and where their values go.
// A setting that comes to take a ${NAME} must be listed here, since this is what guards definitions sent over the API.
type Connection struct {
	// Owner names the definition, as in "streams.orders" or "lake".
	Owner string
	// Settings holds their text as written, by key.
	Settings map[string]string
	// Host is the part of those settings that decides who receives the values, as written.
	Host string
	// Postgres is set for a database, whose driver can also take a password from the environment or from a file.
	Postgres bool
	// Local is set when the definition can read the server's files, or use its AWS credentials.
	Local bool
}

// Connections lists those of all definitions, and of the lake.
func (p *Project) Connections() (all []Connection) {
	owner := func(section, name string) string { return section + "." + strings.ToLower(name) }
	for _, s := range p.Streams {
		if db := s.Postgres; db != nil {
			all = append(all, postgresConnection(owner("streams", s.Name), db.URL))
		}
		if t := s.Iceberg; t != nil {
			all = append(all, Connection{Owner: owner("streams", s.Name), Host: t.Catalog + " " + t.Metadata, Local: true, Settings: map[string]string{
				"catalog": t.Catalog, "metadata": t.Metadata, "warehouse": t.Warehouse, "token": t.Token, "credential": t.Credential,
			}})
		}
		if k := s.Kafka; k != nil {
			all = append(all, Connection{Owner: owner("streams", s.Name), Host: origin(k.Registry), Settings: map[string]string{"registry": k.Registry}},
				k.connection(owner("streams", s.Name), strings.Join(k.Brokers.Values(), ",")))
		}
		if org := s.Salesforce; org != nil {
			all = append(all, Connection{Owner: owner("streams", s.Name), Host: origin(org.URL) + " " + org.PubSub, Settings: map[string]string{
				"url": org.URL, "client_id": org.ClientID, "client_secret": org.ClientSecret, "username": org.Username,
				"private_key": org.PrivateKey, "audience": org.Audience, "pubsub": org.PubSub,
			}})
		}
	}
	for _, a := range p.Activations {
		all = append(all, a.To.connection(owner("activations", a.Name)))
	}
	for _, a := range p.Actions {
		all = append(all, a.To.connection(owner("actions", a.Name)))
	}
	for _, a := range p.Alerts {
		all = append(all, a.To.connection(owner("alerts", a.Name)))
	}
	for key, setting := range map[string]Text{"warehouse": p.Lake.Warehouse, "spark": p.Lake.Spark} {
		all = append(all, Connection{Owner: "lake", Host: origin(setting.Value), Settings: map[string]string{key: setting.Value}})
	}
	if catalog := p.Lake.Catalog.Value; catalog != "" {
		all = append(all, postgresConnection("lake", catalog))
	}
	return all
}

func (t *Destination) connection(owner string) Connection {
	switch {
	case t.Postgres != "":
		return postgresConnection(owner, t.Postgres)
	case len(t.Kafka) > 0:
		return t.KafkaAccess.connection(owner, t.Brokers())
	}
	settings := map[string]string{"webhook": t.Webhook, "secret": t.Secret}
	for _, header := range t.Headers {
		settings["headers: "+header.Name] = header.Value.Value
	}
	return Connection{Owner: owner, Host: origin(t.Webhook), Settings: settings}
}

func (a *KafkaAccess) connection(owner, brokers string) Connection {
	return Connection{
		Owner: owner, Host: fmt.Sprint(brokers, " ", a.TLS, " ", a.SASL, " ", a.CA), Local: a.CA != "",
		Settings: map[string]string{"brokers": brokers, "user": a.User, "password": a.Password},
	}
}

// postgresConnection counts all but a URL's database as the host, since a parameter can name another host or turn TLS off.
func postgresConnection(owner, address string) Connection {
	host := address
	if parts := postgresURL.FindStringSubmatch(address); parts != nil {
		host = parts[1] + parts[2]
	}
	return Connection{Owner: owner, Host: host, Settings: map[string]string{"url": address}, Postgres: true}
}

var (
	postgresURL = regexp.MustCompile(`^(postgres(?:ql)?://[^/?#]*)/\w*(\?.*)?$`)
	beforePath  = regexp.MustCompile(`^([^/?#]*://)?[^/?#]*`)
)

// origin is an address up to its path: https://example.com:8443, or ${BASE} for ${BASE}/hook.
func origin(address string) string { return beforePath.FindString(address) }
