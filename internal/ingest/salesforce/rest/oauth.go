package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// Credentials sign in by JWT when there is a PrivateKey, and otherwise as the client.
type Credentials struct {
	URL, ClientID, ClientSecret    string
	Username, PrivateKey, Audience string
}

// Session is a signed-in user of an org.
type Session struct {
	Token, Instance, Org string
}

// ForgetSession makes the next call sign in again. Neither flow has a refresh token, or says when a token expires.
func (c *Client) ForgetSession() { c.session = Session{} }

// Session signs in, unless that is done.
func (c *Client) Session(ctx context.Context) (Session, error) {
	if c.session.Token != "" {
		return c.session, nil
	}
	form, advice, err := c.credentials.grant()
	if err != nil {
		return Session{}, err
	}
	var reply struct {
		Token    string `json:"access_token"`
		Instance string `json:"instance_url"`
		Identity string `json:"id"` // ends in /ORG/USER
	}
	err = c.retry(ctx, func() error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.credentials.URL+"/services/oauth2/token", strings.NewReader(form.Encode()))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		return c.send(request, func(_ http.Header, content io.Reader) error {
			text, err := io.ReadAll(io.LimitReader(content, 1<<20))
			if err == nil && (json.Unmarshal(text, &reply) != nil || reply.Token == "") {
				return errors.New("url: answered the sign-in without a token; give the org's My Domain address, https://NAME.my.salesforce.com")
			}
			return err
		})
	})
	if refusal := (*Error)(nil); errors.As(err, &refusal) && refusal.Status < http.StatusInternalServerError {
		return Session{}, fmt.Errorf("cannot sign in: %s; %s", refusal.Error(), advice) // unwrapped: it is no answer to the call that needed it
	} else if err != nil {
		return Session{}, err
	}
	instance, err := checkAddress(reply.Instance)
	if err != nil {
		return Session{}, fmt.Errorf("the instance_url that the org gave %w", err)
	}
	c.session = Session{Token: reply.Token, Instance: instance, Org: path.Base(path.Dir(reply.Identity))}
	return c.session, nil
}

func (c Credentials) grant() (form url.Values, advice string, err error) {
	if c.PrivateKey == "" {
		return url.Values{"grant_type": {"client_credentials"}, "client_id": {c.ClientID}, "client_secret": {c.ClientSecret}},
			"check client_id: and client_secret:, that url: is the org's My Domain address, and that the app has a Run As user", nil
	}
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(strings.ReplaceAll(c.PrivateKey, `\n`, "\n")))
	if err != nil {
		return nil, "", errors.New("private_key: is not an RSA key in PEM form without a password; give the text of the key's file")
	}
	audience := "https://login.salesforce.com"
	if strings.Contains(c.URL, ".sandbox.") || strings.Contains(c.URL, ".scratch.") || strings.Contains(c.URL, "//test.") {
		audience = "https://test.salesforce.com"
	}
	assertion, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.MapClaims{
		"iss": c.ClientID, "sub": c.Username, "aud": cmp.Or(c.Audience, audience), "exp": time.Now().Add(3 * time.Minute).Unix(),
	}).SignedString(key)
	return url.Values{"grant_type": {"urn:ietf:params:oauth:grant-type:jwt-bearer"}, "assertion": {assertion}},
		"check client_id:, username: and audience:, that the app holds the certificate of private_key:, and that the user is pre-authorized", err
}
