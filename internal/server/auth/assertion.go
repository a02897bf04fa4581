package auth

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// longestAssertion is how far off an assertion's end may be, so that one which leaks is not a token for ever.
const longestAssertion = 2 * time.Hour

// PublicKeyOf reads a PEM certificate or RSA public key, and gives the key alone.
func PublicKeyOf(content []byte) (string, error) {
	key, err := jwt.ParseRSAPublicKeyFromPEM(content)
	const fewestBits = 2048
	if err != nil || key.N.BitLen() < fewestBits {
		return "", errors.New("it is not a certificate or a public key in PEM, for RSA of 2048 bits or more")
	}
	encoded, err := x509.MarshalPKIXPublicKey(key)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: encoded})), err
}

// Asserted gives the token that a JWT names as its issuer, if the JWT is signed with that token's key.
func (s *Store) Asserted(assertion string) (token Token, err error) {
	parsed, err := jwt.Parse(assertion, func(unchecked *jwt.Token) (any, error) {
		issuer, _ := unchecked.Claims.GetIssuer() // none matches no token
		tokens, err := s.List()
		at := slices.IndexFunc(tokens, func(t Token) bool { return t.Kind == Bearer && (t.Name == issuer || t.ID == issuer) })
		if at < 0 {
			return nil, errors.Join(err, ErrRefused)
		}
		token = tokens[at]
		return jwt.ParseRSAPublicKeyFromPEM([]byte(token.PublicKey))
	}, jwt.WithValidMethods([]string{"RS256"}), jwt.WithExpirationRequired())
	if err != nil {
		return Token{}, ErrRefused
	}
	if end, _ := parsed.Claims.GetExpirationTime(); time.Until(end.Time) > longestAssertion { // parsing has read it
		return Token{}, ErrRefused
	}
	return token, nil
}
