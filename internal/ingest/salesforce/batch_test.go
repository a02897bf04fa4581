package salesforce_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/ingest/salesforce/orgtest"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
)

func TestPollsFollowEveryKindOfChange(t *testing.T) {
	w := newWorld(t, "Contact")
	w.org.Set(func(b *orgtest.Behaviour) { b.PageSize, b.JobChecks = 3, 2 })
	ids := w.people(8)
	w.org.Delete(ids[7])
	if report := w.load(); report.Mode != pipeline.Full || report.Inserted != 7 {
		t.Errorf("the first load gave %+v", report)
	}
	w.org.Advance(20 * time.Minute)
	w.org.Update(values{"Title": "Chief"}, ids[0], ids[1])
	w.org.Delete(ids[2], ids[3])
	w.org.Undelete(ids[3])
	w.org.Undelete(ids[7])
	w.people(1)
	w.org.Advance(20 * time.Minute)
	w.poll()
	w.equalsOrg("LastName", "Title")
	version := w.status().Version
	if report := w.poll(); report.Changed() > 0 || w.status().Version != version {
		t.Errorf("a poll of nothing gave %+v", report)
	}
	w.expectRequests("POST /services/data", 1)
	w.expectRequests("GetTopic", 0)
	w.ExpectFeedReplays("crm")
}

func TestRowsEnterAndLeaveAFilter(t *testing.T) {
	w := newWorld(t, "Contact", `where: Title = 'O\'Neil' OR Title = 'Chief'`)
	ids := w.people(3)
	w.org.Update(values{"Title": "Chief"}, ids[0], ids[1])
	w.load()
	w.org.Update(values{"Title": "Clerk"}, ids[0])
	w.org.Update(values{"Title": "O'Neil"}, ids[2])
	if report := w.poll(); report.Inserted != 1 || report.Deleted != 1 || report.Updated != 0 {
		t.Errorf("the poll gave %+v", report)
	}
	w.Expect("SELECT Id FROM crm ORDER BY Id", ids[1], ids[2])

	w.define("", "where: Titel = 'Chief'")
	w.fails("No such column 'Titel'", "check where:")
}

func TestRESTStandsInForBulk(t *testing.T) {
	for cause, behave := range map[string]func(*world){
		"not supported": func(w *world) { w.org.Alter("Contact", func(o *orgtest.Object) { o.NoBulk = true }) },
		"per 24 hrs":    func(w *world) { w.org.Set(func(b *orgtest.Behaviour) { b.OutOfJobs = true }) },
		"QUERY_TIMEOUT": func(w *world) { w.org.Set(func(b *orgtest.Behaviour) { b.FailJobs = true }) },
	} {
		t.Run(cause, func(t *testing.T) {
			w := newWorld(t, "Contact")
			w.people(3)
			behave(w)
			w.mentions(fmt.Sprint(w.load().Warnings), "through REST", cause)
			w.equalsOrg("LastName")
		})
	}
}

func TestObjectWithoutStampsIsLoadedWhole(t *testing.T) {
	w := newWorld(t, "Thing__c")
	w.custom("LastName", func(o *orgtest.Object) { o.NoStamps = true })
	ids := w.people(3)
	w.load()
	w.org.Update(values{"LastName": "Changed"}, ids[0])
	if report := w.load(); report.Changed() != 1 || !strings.Contains(report.Reason, "no field that says when") {
		t.Errorf("the second load gave %+v", report)
	}
}

func TestAnotherOrgIsLoadedAfresh(t *testing.T) {
	w := newWorld(t, "Contact")
	w.people(3)
	w.load()
	w.org = orgtest.Start(t)
	w.org.Set(func(b *orgtest.Behaviour) { b.OrgID = "00D000000000002EAA" })
	w.insert(values{"LastName": "Sandbox", "SystemModstamp": "2020-01-01T00:00:00.000Z"})
	w.define("")
	w.load()
	w.equalsOrg("LastName")
}

func TestValueThatDoesNotFitIsRejected(t *testing.T) {
	w := newWorld(t, "Thing__c")
	w.custom("Size__c:double")
	w.insert(values{"Size__c": "1e200"})
	w.insert(values{"Size__c": "2"})
	if report := w.load(); report.Rejected != 1 || report.Inserted != 1 {
		t.Errorf("the load gave %+v", report)
	}
}

func TestSignInByJWT(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	os.Setenv("SF_KEY", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	w := newWorld(t, "Contact", "client_secret:", "private_key: ${SF_KEY}", "username: "+orgtest.Username)
	w.must(err)
	w.people(1)
	w.org.Set(func(b *orgtest.Behaviour) { b.PublicKey = &key.PublicKey })
	w.load()
	w.equalsOrg()
	w.define("", "client_secret:", "private_key: ${SF_KEY}", "username: other@example.com")
	w.fails("cannot sign in", "invalid_grant", "username:")
	w.define("", "client_secret:", "private_key: ${SF_WRONG}", "username: "+orgtest.Username)
	w.fails("private_key: is not an RSA key")
}

func TestExpiredTokenIsRenewedOnce(t *testing.T) {
	w := newWorld(t, "Contact")
	w.people(4)
	w.load()
	w.org.Fail("/queryAll", 1, http.StatusUnauthorized, "INVALID_SESSION_ID")
	w.people(1)
	w.poll()
	w.equalsOrg()
	w.org.Fail("/queryAll", 1000, http.StatusUnauthorized, "INVALID_SESSION_ID")
	w.fails("INVALID_SESSION_ID")
	w.expectRequests("/queryAll", 4)
}

func TestAPILimitsAreRespected(t *testing.T) {
	w := newWorld(t, "Contact")
	w.people(2)
	w.load()
	w.people(1)
	w.org.Set(func(b *orgtest.Behaviour) { b.RequestsUsed, b.RequestsAllowed = 950, 1000 })
	before := len(w.org.Requests("/services/data"))
	w.fails("951 of 1000 are used", "api_reserve:")
	w.expectRequests("/services/data", before+1)

	w.define("", "api_reserve: 1")
	w.org.Set(func(b *orgtest.Behaviour) { b.RequestsUsed = 1000 })
	w.fails("REQUEST_LIMIT_EXCEEDED", "wait")
	w.expectRequests("/services/data", before+2)

	w.org.Set(func(b *orgtest.Behaviour) { b.RequestsUsed = 950 })
	w.poll()
	w.equalsOrg()
}

// loaded gives a world with stored rows, and a change that waits in the org.
func loaded(t *testing.T) *world {
	w := newWorld(t, "Contact")
	ids := w.people(3)
	w.load()
	w.org.Delete(ids[0])
	return w
}

func TestWrongSecretChangesNothing(t *testing.T) {
	w := loaded(t)
	w.define("", "client_secret: ${SF_WRONG}")
	w.fails("cannot sign in", "invalid_client", "check client_id: and client_secret:")
	w.define("", "client_secret: ${SF_UNSET}")
	w.fails("no value for SF_UNSET")
	w.define("")
	w.poll()
	w.equalsOrg()
	w.must(filepath.WalkDir(w.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		for _, secret := range []string{wrongSecret, orgtest.ClientSecret, "00D000000000001!"} {
			if strings.Contains(string(content), secret) {
				t.Errorf("%s holds %s", path, secret)
			}
		}
		return err
	}))
}

func TestUnreachableOrgChangesNothing(t *testing.T) {
	w := loaded(t)
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangsUp.Close()
	w.define("", "url: "+hangsUp.URL)
	w.fails("cannot reach the org at "+hangsUp.URL, "check url:")
	w.Expect("SELECT COUNT(*) FROM crm", "3")
}

func TestSecretFollowsNoRedirect(t *testing.T) {
	w := loaded(t)
	redirects := httptest.NewServer(http.RedirectHandler(w.org.URL+"/elsewhere", http.StatusTemporaryRedirect))
	defer redirects.Close()
	w.define("", "url: "+redirects.URL)
	w.fails("cannot sign in", "307", "My Domain")
	w.expectRequests("/elsewhere", 0)
}

func TestRemovedFieldChangesNothing(t *testing.T) {
	w := loaded(t)
	w.org.RemoveField("Contact", "Title")
	w.fails("no longer gives Title")
	w.define("    fields: {Id: text, Title: text}\n")
	w.fails(`no field "Title"`)
	w.Expect("SELECT COUNT(*) FROM crm", "3")
}

func TestLoadThatBreaksOffChangesNothing(t *testing.T) {
	w := loaded(t)
	w.org.Set(func(b *orgtest.Behaviour) { b.PageSize = 1 })
	w.org.Fail("locator=", 1, http.StatusBadRequest, "INVALID_QUERY_LOCATOR")
	if report := w.TryRun(pipeline.RunOptions{Full: true}).Step("crm"); report.Mode != pipeline.Failed {
		t.Errorf("the load gave %+v", report)
	}
	w.org.Advance(25 * time.Hour)
	w.org.Fail("locator=", 1, http.StatusBadRequest, "INVALID_QUERY_LOCATOR")
	w.fails("INVALID_QUERY_LOCATOR") // in the sweep
	w.Expect("SELECT COUNT(*) FROM crm", "3")
}

func TestMistakenNames(t *testing.T) {
	w := loaded(t)
	w.define("", "refresh_fields: Titel")
	w.fails(`no field "Titel"`, "Title")
	w.define("", "object: Contacts")
	w.mentions(w.TryRun(pipeline.RunOptions{}).Step("crm").Reason, "the org has no object Contacts")
}

func TestSettingsAreChecked(t *testing.T) {
	w := newWorld(t, "Contact")
	for setting, want := range map[string]string{
		"client_secret:":            "needs one of client_secret: or private_key:",
		"private_key: ${K}":         "needs username:",
		"object: Contact WHERE x=1": "is not an API name",
		"api_version: 62":           "as in 62.0",
		"api_reserve: 100":          "0 to 99",
		"sweep_every: 0":            "at least 1s",
		"formulas: stream":          "is not batch or refresh",
	} {
		w.define("", setting)
		_, problems := project.Load(w.Dir)
		w.mentions(fmt.Sprint(problems), want)
	}
}
