package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/route"
)

type tokenList struct {
	Tokens []auth.Token `json:"tokens"`
}

type tokenRequest struct {
	Name    string       `json:"name"`
	Scopes  []auth.Scope `json:"scopes" enum:"ingest,query,admin" minItems:"1"`
	Role    string       `json:"role,omitempty" doc:"Limits what the scope query reads"`
	Seconds int64        `json:"seconds,omitempty" minimum:"0" maximum:"3153600000" doc:"How long it lasts; for ever by default"`
}

type signInCode struct {
	Code string `json:"code" doc:"For /signin?code="`
}

func (a *API) addTokens() {
	add(a, auth.Admin, "GET /tokens", "listTokens", "List the live tokens and sessions",
		func(context.Context, *none) (list tokenList, err error) {
			list.Tokens, err = a.Tokens.List()
			return list, err
		})
	add(a, auth.Admin, "POST /tokens", "createToken", "Make a token, whose secret only this reply has",
		func(ctx context.Context, in *body[tokenRequest]) (created auth.Created, err error) {
			route.About(ctx, in.Body.Name)
			created.Token, created.Secret, err = a.Tokens.CreateLike(auth.Token{Name: in.Body.Name, Scopes: in.Body.Scopes, Role: in.Body.Role}, time.Duration(in.Body.Seconds)*time.Second)
			return created, err
		})
	add(a, auth.Admin, "POST /tokens/link", "createLink", "Make the code of a link that signs one browser in, within an hour",
		func(ctx context.Context, in *body[auth.Visitor]) (link signInCode, err error) {
			route.About(ctx, in.Body.Name)
			link.Code, err = a.Tokens.CreateSignIn(in.Body)
			return link, err
		})
	add(a, auth.Admin, "DELETE /tokens/{name}", "revokeToken", "End the tokens with a name or an id",
		func(_ context.Context, in *struct {
			Name string `path:"name"`
		}) (list tokenList, err error) {
			if list.Tokens, err = a.Tokens.Revoke(in.Name); errors.Is(err, auth.ErrNoSuchToken) {
				err = route.Errorf(http.StatusNotFound, "%w", err)
			}
			return list, err
		})
}
