package orgtest

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/golang-jwt/jwt/v5"
)

const longestRequest = 16_384

// endpoint runs under the org's lock. It gives JSON, or a func(http.ResponseWriter) to call without the lock.
type endpoint func(*http.Request) (any, *refusal)

func (o *Org) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /services/oauth2/token", o.signIn)
	mux.HandleFunc("GET /services/oauth2/userinfo", o.serve(o.userInfo))
	mux.HandleFunc("GET /id/", o.serve(o.userInfo))
	mux.HandleFunc("/", o.serve(func(*http.Request) (any, *refusal) { return nil, notFound() }))
	deleted := func(r *http.Request) (any, *refusal) {
		return o.deleted(r.PathValue("object"), r.FormValue("start"), r.FormValue("end"))
	}
	for route, serve := range map[string]endpoint{
		"GET sobjects/{object}/describe":    func(r *http.Request) (any, *refusal) { return o.describe(r.PathValue("object")) },
		"GET sobjects/{object}/deleted":     deleted,
		"GET sobjects/{object}/deleted/{$}": deleted,
		"GET query":                         o.firstPage,
		"GET queryAll":                      o.firstPage,
		"GET query/{locator}":               o.laterPage,
		"GET limits":                        o.limits,
		"POST jobs/query":                   o.createJob,
		"GET jobs/query/{job}":              o.checkJob,
		"PATCH jobs/query/{job}":            o.abortJob,
		"GET jobs/query/{job}/results":      o.jobResults,
	} {
		mux.HandleFunc(strings.Replace(route, " ", " /services/data/{version}/", 1), o.serve(serve))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := url.QueryUnescape(r.RequestURI)
		if strings.HasSuffix(r.URL.Path, "/jobs/query") {
			body, _ := io.ReadAll(r.Body)
			request, r.Body = request+" "+string(body), io.NopCloser(bytes.NewReader(body))
		}
		fault := o.admit(r.Method + " " + request)
		w.Header().Set("Date", o.Now().Format(http.TimeFormat))
		var headers bytes.Buffer
		_ = r.Header.Write(&headers)
		switch {
		case fault != nil:
			w.Header().Set("Retry-After", o.retryAfter())
			writeJSON(w, fault.status, []*refusal{fault})
		case len(r.RequestURI) > longestRequest:
			w.WriteHeader(http.StatusRequestURITooLong)
		case len(r.RequestURI)+headers.Len() > longestRequest:
			w.WriteHeader(http.StatusRequestHeaderFieldsTooLarge)
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json;charset=UTF-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func (o *Org) serve(serve endpoint) http.HandlerFunc {
	answer := func(w http.ResponseWriter, r *http.Request) (any, *refusal) {
		defer o.locked()()
		if !o.sessions[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")] {
			return nil, &refusal{http.StatusUnauthorized, "INVALID_SESSION_ID", "Session expired or invalid"}
		}
		if o.RequestsUsed >= o.RequestsAllowed {
			return nil, &refusal{http.StatusForbidden, "REQUEST_LIMIT_EXCEEDED", "TotalRequests Limit exceeded."}
		}
		o.RequestsUsed++
		w.Header().Set("Sforce-Limit-Info", fmt.Sprintf("api-usage=%d/%d", o.RequestsUsed, o.RequestsAllowed))
		return serve(r)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		body, refused := answer(w, r)
		if write, raw := body.(func(http.ResponseWriter)); raw {
			write(w)
		} else if refused != nil {
			writeJSON(w, refused.status, []*refusal{refused})
		} else {
			writeJSON(w, http.StatusOK, body)
		}
	}
}

func (o *Org) signIn(w http.ResponseWriter, r *http.Request) {
	defer o.locked()()
	if code, description := o.checkGrant(r); code != "" {
		writeJSON(w, http.StatusBadRequest, map[string]string{"error": code, "error_description": description})
		return
	}
	token := o.OrgID[:15] + "!" + rand.Text()
	o.sessions[token] = true
	writeJSON(w, http.StatusOK, map[string]string{
		"access_token": token, "instance_url": o.URL, "id": o.URL + "/id/" + o.OrgID + "/" + userID, "token_type": "Bearer", "scope": "api",
	})
}

func (o *Org) checkGrant(r *http.Request) (code, description string) {
	switch r.PostFormValue("grant_type") {
	case "client_credentials":
		if r.PostFormValue("client_id") != ClientID {
			return "invalid_client_id", "client identifier invalid"
		}
		if r.PostFormValue("client_secret") != ClientSecret {
			return "invalid_client", "invalid client credentials"
		}
	case "urn:ietf:params:oauth:grant-type:jwt-bearer":
		if o.PublicKey == nil {
			return "invalid_client", "invalid client credentials"
		}
		_, err := jwt.Parse(r.PostFormValue("assertion"), func(*jwt.Token) (any, error) { return o.PublicKey, nil }, jwt.WithValidMethods([]string{"RS256"}),
			jwt.WithIssuer(ClientID), jwt.WithSubject(Username), jwt.WithAudience("https://login.salesforce.com", o.URL), jwt.WithExpirationRequired())
		if err != nil {
			return "invalid_grant", "invalid assertion"
		}
	default:
		return "unsupported_grant_type", "grant type not supported"
	}
	return "", ""
}

func (o *Org) userInfo(*http.Request) (any, *refusal) {
	return map[string]string{"user_id": userID, "organization_id": o.OrgID, "preferred_username": Username, "username": Username}, nil
}

func (o *Org) limits(*http.Request) (any, *refusal) {
	return map[string]any{"DailyApiRequests": map[string]int{"Max": o.RequestsAllowed, "Remaining": o.RequestsAllowed - o.RequestsUsed}}, nil
}

func (o *Org) firstPage(r *http.Request) (any, *refusal) {
	found, refused := o.query(r.FormValue("q"), strings.HasSuffix(r.URL.Path, "queryAll"))
	if refused != nil {
		return nil, refused
	}
	cursor := o.newID("01g")
	o.cursors[cursor] = found
	return o.page(r, cursor, 0), nil
}

func (o *Org) laterPage(r *http.Request) (any, *refusal) {
	cursor, offset, _ := strings.Cut(r.PathValue("locator"), "-")
	from, err := strconv.Atoi(offset)
	if err != nil || o.cursors[cursor] == nil || from > len(o.cursors[cursor].rows) {
		return nil, badRequest("INVALID_QUERY_LOCATOR", "invalid query locator")
	}
	return o.page(r, cursor, from), nil
}

func (o *Org) page(r *http.Request, cursor string, from int) any {
	found, root := o.cursors[cursor], "/services/data/"+r.PathValue("version")
	to := min(from+o.PageSize, len(found.rows))
	records := []any{}
	for _, row := range found.rows[from:to] {
		record := map[string]any{"attributes": map[string]string{"type": found.object.Name, "url": root + "/sobjects/" + found.object.Name + "/" + row["Id"]}}
		for _, f := range found.fields {
			record[f.Name] = o.jsonValue(found.object, f, row)
		}
		records = append(records, record)
	}
	page := map[string]any{"totalSize": len(found.rows), "done": to == len(found.rows), "records": records}
	if to < len(found.rows) {
		page["nextRecordsUrl"] = fmt.Sprintf("%s/query/%s-%d", root, cursor, to)
	}
	return page
}

func (o *Org) jsonValue(object *Object, f Field, row Values) any {
	text := o.spell(f, row[f.Name])
	switch {
	case f.Type == "address":
		parts := map[string]any{}
		for _, part := range object.partsOf(f.Name) {
			parts[strings.ToLower(part.Part[:1])+part.Part[1:]] = o.jsonValue(object, part, row)
		}
		return parts
	case text == "":
		return nil
	case f.Type == "boolean":
		return text == "true"
	case f.Type == "datetime":
		return restTime(text)
	case f.Type == "int" || f.isDecimal():
		return json.Number(text)
	}
	return text
}

func (f Field) isDecimal() bool {
	return f.Type == "double" || f.Type == "currency" || f.Type == "percent"
}

func (o *Org) spell(f Field, text string) string {
	number, err := strconv.ParseFloat(text, 64)
	switch {
	case !o.JavaNumbers || err != nil:
	case f.Type == "int":
		return text + ".0"
	case f.isDecimal() && number >= 1e7:
		return strings.NewReplacer("E+0", "E", "E+", "E").Replace(strconv.FormatFloat(number, 'E', -1, 64))
	}
	return text
}
