package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/tarndata/tarn/internal/read/access"
)

// Environment names the variable that sets an admin token, and is that token's name and id.
const Environment = "TARN_TOKEN"

// Tenant is the one tenant that Data 360's clients are told of.
const Tenant = "a360/local"

// IssuedLifetime is how long a token from an OAuth route lasts.
const IssuedLifetime = 2 * time.Hour

// Authority checks every token that one server accepts: the stored ones, the environment's, and those that it issued.
// An issued token is signed with a key that is never stored, so it ends with the process, or with its parent.
type Authority struct {
	*Store
	environmentHash string
	key             []byte

	mutex   sync.Mutex
	revoked map[string]int64 // issued tokens, with when they would have expired
}

// NewAuthority accepts the store's tokens, and the environment's unless it is empty.
func NewAuthority(store *Store, environment string) *Authority {
	a := &Authority{Store: store, key: []byte(rand.Text() + rand.Text()), revoked: map[string]int64{}}
	if environment != "" {
		a.environmentHash = hash(environment)
	}
	return a
}

var environmentToken = Token{ID: Environment, Name: Environment, Kind: Bearer, Scopes: []Scope{Admin}}

// Credential checks a lasting bearer token, which is also an OAuth client's secret.
func (a *Authority) Credential(secret string) (Token, error) {
	if same(hash(secret), a.environmentHash) {
		return environmentToken, nil
	}
	return a.Verify(secret, Bearer)
}

// Bearer checks any token that may be sent in an Authorization header.
func (a *Authority) Bearer(secret string) (Token, error) {
	if c, issued := a.open(secret); issued {
		return a.parent(c)
	}
	return a.Credential(secret)
}

// claims is the body of an issued token, which is a JWT.
type claims struct {
	ID      string `json:"jti"`
	Parent  string `json:"sub"`
	Expires int64  `json:"exp"`
	// Tenant is set by the exchange. Salesforce's JDBC driver reads it.
	Tenant string `json:"audienceTenantId,omitempty"`
}

var (
	encode    = base64.RawURLEncoding.EncodeToString
	jwtHeader = encode([]byte(`{"alg":"HS256","typ":"JWT"}`))
)

// Issue gives a short-lived token with the scopes of its parent.
func (a *Authority) Issue(parent Token) string { return a.seal(claims{Parent: parent.ID}) }

// Exchange gives a tenant token, which outlives the issued token that it was exchanged for. It cannot be exchanged
// in turn, or it would never expire.
func (a *Authority) Exchange(subject string) (string, error) {
	parent, err := a.Bearer(subject)
	if c, _ := a.open(subject); err != nil || c.Tenant != "" {
		return "", ErrRefused
	}
	return a.seal(claims{Parent: parent.ID, Tenant: Tenant}), nil
}

// RevokeIssued ends a token that Issue or Exchange gave.
func (a *Authority) RevokeIssued(secret string) error {
	c, issued := a.open(secret)
	if _, err := a.parent(c); !issued || err != nil {
		return ErrRefused
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	now := time.Now().Unix()
	maps.DeleteFunc(a.revoked, func(_ string, expires int64) bool { return expires < now })
	a.revoked[c.ID] = c.Expires
	return nil
}

func (a *Authority) seal(c claims) string {
	c.ID, c.Expires = rand.Text(), time.Now().Add(IssuedLifetime).Unix()
	body, _ := json.Marshal(c) // plain data always encodes
	return a.signed(encode(body))
}

func (a *Authority) signed(body string) string {
	mac := hmac.New(sha256.New, a.key)
	mac.Write([]byte(jwtHeader + "." + body))
	return jwtHeader + "." + body + "." + encode(mac.Sum(nil))
}

// open reads a token that this authority signed.
func (a *Authority) open(secret string) (c claims, issued bool) {
	parts := strings.SplitN(secret, ".", 3)
	if len(parts) != 3 || !same(secret, a.signed(parts[1])) {
		return c, false
	}
	body, err := base64.RawURLEncoding.DecodeString(parts[1])
	issued = err == nil && json.Unmarshal(body, &c) == nil
	return c, issued
}

func (a *Authority) parent(c claims) (Token, error) {
	a.mutex.Lock()
	_, revoked := a.revoked[c.ID]
	a.mutex.Unlock()
	switch {
	case revoked || time.Now().Unix() >= c.Expires:
		return Token{}, ErrRefused
	case c.Parent == Environment:
		return environmentToken, nil
	}
	r, err := a.read(c.Parent)
	return r.Token, err
}

// Caller is who sent a request.
type Caller struct {
	Token
	// Recheck fails once the token no longer holds. Responses that never end call it as they go.
	Recheck func() error
	// Via is the route's pattern, or the protocol.
	Via string
}

// Attributes name the caller in the log.
func (c Caller) Attributes() []any {
	return []any{"caller", c.ID, "name", c.Name, "role", c.Role, "via", c.Via}
}

type callerKey struct{}

// WithCaller records who sent a request, and has their role limit all that is read for it.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(access.WithRole(ctx, caller.Role), callerKey{}, caller)
}

// CallerOf is the zero value on a route that needs no token.
func CallerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}
