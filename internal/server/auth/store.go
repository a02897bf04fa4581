// Package auth says who may do what: it keeps a project's tokens, and issues short-lived ones in their name.
package auth

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tarndata/tarn/internal/project"
)

// Scope is what a token allows, or what a route demands.
type Scope string

// The scopes of tokens. Admin includes the other two.
const (
	Ingest Scope = "ingest"
	Query  Scope = "query"
	Admin  Scope = "admin"
)

// Scopes lists those that a token can have.
var Scopes = []Scope{Ingest, Query, Admin}

// Kind is how a stored token is presented. One kind never passes for another.
type Kind string

// The kinds.
const (
	Bearer  Kind = "bearer"
	Session Kind = "session" // in a browser's cookie
	SignIn  Kind = "sign-in" // in a link, once
)

// How long a sign-in link and the session that it starts last.
const (
	SignInLifetime  = time.Hour
	SessionLifetime = 30 * 24 * time.Hour
)

// Token is all that is known of a token but its secret.
type Token struct {
	ID     string  `json:"id"`
	Name   string  `json:"name"`
	Kind   Kind    `json:"kind"`
	Scopes []Scope `json:"scopes"`
	// Role limits what the query scope reads.
	Role    string    `json:"role,omitempty"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
	// PublicKey lets a client sign in as the token with a JWT.
	PublicKey string `json:"public_key,omitempty"`
}

// Allows reports whether the token may use a route of that scope.
func (t Token) Allows(scope Scope) bool {
	return slices.Contains(t.Scopes, scope) || slices.Contains(t.Scopes, Admin)
}

func (t Token) expired() bool { return !t.Expires.IsZero() && !time.Now().Before(t.Expires) }

// ErrRefused is the one answer for a token that is unknown, wrong, expired or revoked.
var ErrRefused = errors.New("the token is wrong, expired or revoked; `tarn token create` makes one")

// Store keeps a file for each token, with a hash in place of the secret. Nothing is cached, so a token made or
// revoked by any process counts at once.
type Store struct{ projectDir, dir string }

// NewStore gives the tokens of the project in a folder.
func NewStore(projectDir string) *Store {
	return &Store{projectDir, filepath.Join(projectDir, project.StateDir, "tokens")}
}

type record struct {
	Token
	// Hash needs no salt or stretching, as the secret is 130 random bits.
	Hash string `json:"sha256"`
}

var (
	secretForm = regexp.MustCompile(`^tarn_([0-9a-f]{12})_[A-Z2-7]{26,}$`)
	nameForm   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN][\pL\pN_.@-]{0,63}$`) })
)

func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

func (s *Store) path(id string) string { return filepath.Join(s.dir, id+".json") }

// Create makes a bearer token, which lasts for ever if the lifetime is 0. The secret cannot be had again.
func (s *Store) Create(name string, scopes []Scope, lifetime time.Duration) (token Token, secret string, err error) {
	return s.CreateLike(Token{Name: name, Scopes: scopes}, lifetime)
}

// CreateLike is Create for a token that may also have a role, and a key from PublicKeyOf.
func (s *Store) CreateLike(wanted Token, lifetime time.Duration) (token Token, secret string, err error) {
	name, scopes := wanted.Name, wanted.Scopes
	if err := checkName(name); err != nil {
		return token, "", err
	}
	if len(scopes) == 0 || slices.ContainsFunc(scopes, func(scope Scope) bool { return !slices.Contains(Scopes, scope) }) {
		return token, "", errors.New("a token's scopes are one or more of ingest, query and admin")
	}
	if wanted.Role != "" && (slices.Contains(scopes, Admin) || !slices.Contains(scopes, Query)) {
		return token, "", errors.New("a role limits the scope query, and nothing limits admin; give the token the scope query")
	}
	if err := s.checkRole(wanted.Role); err != nil {
		return token, "", err
	}
	tokens, err := s.List()
	if err != nil {
		return token, "", err
	}
	if slices.ContainsFunc(tokens, func(t Token) bool { return t.Kind == Bearer && t.Name == name }) {
		return token, "", fmt.Errorf("there is a token named %s already; revoke it, or choose another name", name)
	}
	return s.add(Token{Name: name, Kind: Bearer, Scopes: slices.Compact(slices.Sorted(slices.Values(scopes))), Role: wanted.Role, PublicKey: wanted.PublicKey}, lifetime)
}

func checkName(name string) error {
	if !nameForm().MatchString(name) || strings.HasPrefix(name, "tarn_") {
		return errors.New("a token's name is up to 64 letters, digits, _ . @ and -, and does not start with tarn_; choose another")
	}
	return nil
}

func (s *Store) checkRole(name string) error {
	if name == "" {
		return nil
	}
	loaded, _ := project.Load(s.projectDir) // a fault elsewhere does not matter here
	if loaded.Role(name) != nil {
		return nil
	}
	return loaded.NoRole(name)
}

// Visitor is whom a sign-in link is for. The zero value is an admin.
type Visitor struct {
	// Name is what the log calls them.
	Name     string `json:"name,omitempty"`
	ReadOnly bool   `json:"read_only,omitempty"`
	// Role makes the session read-only too.
	Role string `json:"role,omitempty"`
}

// CreateSignIn makes the code of a link that starts one session.
func (s *Store) CreateSignIn(v Visitor) (code string, err error) {
	link := Token{Name: cmp.Or(v.Name, "link"), Kind: SignIn, Scopes: []Scope{Admin}, Role: v.Role}
	if v.ReadOnly || v.Role != "" {
		link.Scopes = []Scope{Query}
	}
	if err := cmp.Or(checkName(link.Name), s.checkRole(v.Role)); err != nil {
		return "", err
	}
	_, code, err = s.add(link, SignInLifetime)
	return code, err
}

// Redeem uses up a sign-in code, and gives the secret of a new session.
func (s *Store) Redeem(code string) (secret string, err error) {
	link, err := s.Verify(code, SignIn)
	if err != nil {
		return "", err
	}
	if s.remove(link.ID) != nil { // of two who race, one removes it
		return "", ErrRefused
	}
	session := Token{Name: link.Name, Kind: Session, Scopes: link.Scopes, Role: link.Role}
	if link.Name == "link" {
		session.Name = "browser"
	}
	_, secret, err = s.add(session, SessionLifetime)
	return secret, err
}

func (s *Store) add(token Token, lifetime time.Duration) (Token, string, error) {
	now := time.Now().UTC()
	token.ID, token.Created = hash(rand.Text())[:12], now.Truncate(time.Second)
	if lifetime != 0 {
		token.Expires = now.Add(lifetime).Truncate(time.Second)
	}
	secret := "tarn_" + token.ID + "_" + rand.Text()
	encoded, _ := json.Marshal(record{token, hash(secret)}) // plain data always encodes
	if err := s.write(token.ID, encoded); err != nil {
		return Token{}, "", fmt.Errorf("store the token: %w", err)
	}
	return token, secret, nil
}

func (s *Store) write(id string, content []byte) error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(s.dir, "new-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	defer s.sync()
	return os.Rename(file.Name(), s.path(id))
}

func (s *Store) remove(id string) error {
	defer s.sync()
	return os.Remove(s.path(id))
}

// sync keeps a power cut from reviving a token, on systems that can sync a folder.
func (s *Store) sync() {
	if dir, err := os.Open(s.dir); err == nil {
		_, _ = dir.Sync(), dir.Close()
	}
}

func (s *Store) read(id string) (r record, err error) {
	content, err := os.ReadFile(s.path(id))
	if err != nil || json.Unmarshal(content, &r) != nil || r.ID != id || r.expired() {
		return record{}, ErrRefused
	}
	return r, nil
}

// Verify finds the live token of that kind that has the secret.
func (s *Store) Verify(secret string, kind Kind) (Token, error) {
	if parts := secretForm.FindStringSubmatch(secret); parts != nil {
		if r, err := s.read(parts[1]); err == nil && same(r.Hash, hash(secret)) && r.Kind == kind {
			return r.Token, nil
		}
	}
	return Token{}, ErrRefused
}

// List gives the live tokens, oldest first.
func (s *Store) List() ([]Token, error) {
	entries, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list the tokens: %w", err)
	}
	tokens := []Token{}
	for _, entry := range entries {
		if r, err := s.read(strings.TrimSuffix(entry.Name(), ".json")); err == nil {
			tokens = append(tokens, r.Token)
		}
	}
	slices.SortStableFunc(tokens, func(a, b Token) int { return a.Created.Compare(b.Created) })
	return tokens, nil
}

// ErrNoSuchToken does not repeat what was asked for, which may be a secret given by mistake.
var ErrNoSuchToken = errors.New("no token has that name or id; `tarn token list` shows them")

// Revoke ends the tokens that have that id or name, and all that was issued in their name. Every session answers to "browser".
func (s *Store) Revoke(idOrName string) ([]Token, error) {
	tokens, err := s.List()
	if err != nil {
		return nil, err
	}
	if tokens = slices.DeleteFunc(tokens, func(t Token) bool {
		return t.ID != idOrName && t.Name != idOrName && (idOrName != "browser" || t.Kind != Session)
	}); len(tokens) == 0 {
		return nil, ErrNoSuchToken
	}
	for _, token := range tokens {
		if err := s.remove(token.ID); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("revoke the token %s: %w", token.ID, err)
		}
	}
	return tokens, nil
}

// Created is a new token with its secret, as shown once to whoever made it.
type Created struct {
	Token
	Secret string `json:"token"`
}
