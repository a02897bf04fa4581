package server_test

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/golang-jwt/jwt/v5"

	"github.com/tarndata/tarn/internal/server"
	"github.com/tarndata/tarn/internal/server/auth"
)

// These are the requests of Salesforce's Python connectors and its older JDBC driver.
func TestWhatSalesforcesConnectorsAsk(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve(server.Options{})
	s.call("POST "+connect+"/query-sql", `{"sql": "SELECT n / 2, :on, :half, :none FROM (VALUES (7), (8)) t(n) WHERE n > :least ORDER BY n LIMIT :most", "sqlParameters": [
		{"name": "on", "type": "Boolean", "value": true}, {"name": "half", "type": "Numeric", "value": 0.5}, {"name": "none", "type": "Varchar", "value": null},
		{"name": "least", "type": "Numeric", "value": -1}, {"name": "most", "type": "Numeric", "value": 1}]}`).has("data", "[[3,true,0.5,null]]")
	s.call("POST "+connect+"/query-sql", `{"sql": "SELECT :a", "sqlParameters": [{"name": "a", "value": ["x"]}]}`).is(400)
	s.call("GET /api/v1/query-config").has("queryengine", `"hyper"`)

	page := s.with("enable-arrow-stream", "true").call("POST /api/v2/query",
		`{"sql": "SELECT '(null)' AS s, 1 AS n, -12345678901234567890.12 AS d, DATE '2026-01-02' AS day, TIMESTAMP '2026-01-02 03:04:05.006' AS at, NULL AS nothing"}`).is(200)
	stream, err := base64.StdEncoding.DecodeString(page.text("arrowStream"))
	must(t, err)
	reader, err := ipc.NewReader(bytes.NewReader(stream))
	must(t, err)
	batch, err := reader.Read()
	must(t, err)
	const want = `[{"at":"2026-01-02T03:04:05.006Z","d":"-12345678901234567890.12","day":"2026-01-02","n":1,"nothing":null,"s":"(null)"}]`
	if got, _ := json.Marshal(batch); string(got) != want {
		t.Errorf("the stream has %s", got)
	}
}

func TestTheJWTGrant(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve(server.Options{})
	newKey := func() *rsa.PrivateKey {
		key, err := rsa.GenerateKey(rand.Reader, 2048)
		must(t, err)
		return key
	}
	own, other := newKey(), newKey()
	public, err := auth.PublicKeyOf(pem.EncodeToMemory(&pem.Block{Type: "RSA PUBLIC KEY", Bytes: x509.MarshalPKCS1PublicKey(&own.PublicKey)}))
	must(t, err)
	_, _, err = auth.NewStore(s.dir).CreateLike(auth.Token{Name: "app", Scopes: []auth.Scope{auth.Query}, PublicKey: public}, 0)
	must(t, err)
	s.token("keyless", auth.Admin)
	signIn := func(method jwt.SigningMethod, key any, issuer string, lasts time.Duration) reply {
		assertion, err := jwt.NewWithClaims(method, jwt.MapClaims{"iss": issuer, "exp": time.Now().Add(lasts).Unix()}).SignedString(key)
		must(t, err)
		return s.anonymous().call("POST /services/oauth2/token", "grant_type=urn:ietf:params:oauth:grant-type:jwt-bearer&assertion="+assertion)
	}
	app := s.as(signIn(jwt.SigningMethodRS256, own, "app", time.Hour).is(200).text("access_token"))
	app.call("GET /tarn/v1/status").is(200)
	app.call("GET /tarn/v1/tokens").is(403)
	for _, refused := range []reply{
		signIn(jwt.SigningMethodRS256, other, "app", time.Minute), signIn(jwt.SigningMethodRS256, own, "keyless", time.Minute),
		signIn(jwt.SigningMethodRS256, own, "app", -time.Minute), signIn(jwt.SigningMethodRS256, own, "app", 24*time.Hour),
		signIn(jwt.SigningMethodHS256, []byte(public), "app", time.Minute),
	} {
		refused.is(400, "invalid_grant")
	}
}
