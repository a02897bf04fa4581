package data360

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/route"
)

// orgID has the form of Salesforce's, as clients take it from the identity URL.
const orgID = "00D000000000000AAA"

var scopeNames = map[auth.Scope]string{auth.Ingest: "cdp_ingest_api", auth.Query: "cdp_query_api cdp_profile_api", auth.Admin: "api"}

// token issues an access token for a Tarn token, which is the client's secret, the password or the refresh token.
// Parameters may come in the body or the query string.
func (a *API) token(r *http.Request) (any, error) {
	if r.FormValue("grant_type") == "urn:ietf:params:oauth:grant-type:jwt-bearer" {
		token, err := a.Authority.Asserted(r.FormValue("assertion"))
		if err != nil {
			return nil, badRequest("invalid_grant: sign with RS256, with a token's name as iss and an exp within two hours; `tarn token create --certificate` gives a token its key")
		}
		return a.granted(r, token), nil
	}
	name, secret := r.FormValue("client_id"), r.FormValue("client_secret")
	if user, password, basic := r.BasicAuth(); basic {
		name, secret = cmp.Or(unescaped(user), name), unescaped(password)
	}
	switch grant := r.FormValue("grant_type"); grant {
	case "client_credentials":
	case "password":
		name, secret = r.FormValue("username"), r.FormValue("password")
	case "refresh_token":
		secret = r.FormValue("refresh_token")
	default:
		return nil, badRequest("unsupported_grant_type: use client_credentials, with a token's name as client_id and the token as client_secret")
	}
	token, err := a.Authority.Credential(secret)
	if err != nil || name != token.Name && name != token.ID {
		return nil, route.Errorf(http.StatusUnauthorized, "invalid_client: give a live token, with its name or id; `tarn token create` makes one")
	}
	return a.granted(r, token), nil
}

func (a *API) granted(r *http.Request, token auth.Token) route.Object {
	var scopes []string
	for _, scope := range auth.Scopes {
		if token.Allows(scope) {
			scopes = append(scopes, scopeNames[scope])
		}
	}
	return route.Object{
		"access_token": a.Authority.Issue(token), "token_type": "Bearer", "scope": strings.Join(scopes, " "),
		"instance_url": route.Origin(r), "id": route.Origin(r) + "/id/" + orgID + "/" + token.ID,
		"issued_at": strconv.FormatInt(time.Now().UnixMilli(), 10), "expires_in": auth.IssuedLifetime.Seconds(),
	}
}

func unescaped(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

func (a *API) exchange(r *http.Request) (any, error) {
	const grant = "urn:salesforce:grant-type:external:cdp"
	if r.FormValue("grant_type") != grant {
		return nil, badRequest("unsupported_grant_type: use %s", grant)
	}
	token, err := a.Authority.Exchange(r.FormValue("subject_token"))
	if err != nil {
		return nil, route.Errorf(http.StatusUnauthorized, "invalid_grant: %w", err)
	}
	return route.Object{
		"access_token": token, "token_type": "Bearer", "issued_token_type": "urn:ietf:params:oauth:token-type:jwt",
		"instance_url": r.Host, // clients put https:// before it
		"expires_in":   auth.IssuedLifetime.Seconds(),
	}, nil
}

// revoke leaves stored tokens alone: a client revokes what it has exchanged, and would end its own tenant token.
func (a *API) revoke(r *http.Request) (any, error) {
	token := r.FormValue("token")
	if _, err := a.Authority.Credential(token); err == nil {
		return nil, badRequest("unsupported_token_type: this route ends access tokens; `tarn token revoke` ends this one")
	}
	if err := a.Authority.RevokeIssued(token); err != nil {
		return nil, route.Errorf(http.StatusUnauthorized, "invalid_token: %w", err)
	}
	return route.Object{}, nil
}
