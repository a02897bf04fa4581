package icebergrest

import (
	"net/http"

	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/route"
)

const exchangeGrant = "urn:ietf:params:oauth:grant-type:token-exchange"

// issue gives an access token for a Tarn token, which is the client's secret. Java's client renews its own by an exchange,
// or else with that secret in a Basic header.
func issue(authority *auth.Authority, r *http.Request) (any, error) {
	name, secret := r.PostFormValue("client_id"), r.PostFormValue("client_secret")
	if user, password, basic := r.BasicAuth(); basic {
		name, secret = user, password
	}
	var access string
	switch grant := r.PostFormValue("grant_type"); {
	case grant == exchangeGrant && secret == "":
		access, _ = authority.Exchange(r.PostFormValue("subject_token")) // it gives none for a token that has ended
	case grant != exchangeGrant && grant != "client_credentials":
		return nil, route.Errorf(http.StatusBadRequest, "unsupported_grant_type: use client_credentials, with NAME:TOKEN as the credential")
	default:
		if token, err := authority.Credential(secret); err == nil && (name == "" || name == token.Name || name == token.ID) {
			access = authority.Issue(token)
		}
	}
	if access == "" {
		return nil, route.Errorf(http.StatusUnauthorized, "invalid_client: give a live token as NAME:TOKEN; `tarn token create` makes one")
	}
	return route.Object{
		"access_token": access, "token_type": "bearer", "expires_in": int(auth.IssuedLifetime.Seconds()),
		"issued_token_type": "urn:ietf:params:oauth:token-type:access_token",
	}, nil
}
