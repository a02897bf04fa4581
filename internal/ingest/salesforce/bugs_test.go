package salesforce_test

// Each test here is a fault that another Salesforce connector has had.

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/ingest/salesforce/orgtest"
)

func TestBugRowAppearsBehindTheCursor(t *testing.T) {
	w := newWorld(t, "Contact")
	w.people(2)
	w.load()
	w.insert(values{"LastName": "Slow to commit", "SystemModstamp": orgtest.Stamp(w.org.Now().Add(-4 * time.Minute))})
	if report := w.poll(); report.Inserted != 1 || report.Changed() != 1 {
		t.Errorf("the overlapping poll gave %+v", report)
	}
	w.equalsOrg("LastName")
	w.expectRequests("POST /services/data", 1)
}

func TestBugRowsAndUpdatesGoMissing(t *testing.T) {
	w := newWorld(t, "Contact")
	ids := w.people(3)
	w.load()
	longAgo := orgtest.Stamp(w.org.Now().Add(-time.Hour))
	w.insert(values{"LastName": "Missed", "SystemModstamp": longAgo})
	w.org.Update(values{"LastName": "Missed too", "SystemModstamp": longAgo}, ids[0])
	if report := w.poll(); report.Changed() != 0 {
		t.Fatalf("a poll should not see them, and gave %+v", report)
	}
	w.org.Advance(25 * time.Hour)
	w.poll()
	w.equalsOrg("LastName")
	w.poll()
	w.expectRequests("SELECT Id,SystemModstamp FROM", 1)
}

func TestBugEqualStampsAreSkipped(t *testing.T) {
	w := newWorld(t, "Contact")
	w.org.Set(func(b *orgtest.Behaviour) { b.PageSize = 2 })
	w.load()
	var once sync.Once
	w.org.Set(func(b *orgtest.Behaviour) {
		b.Before = func(request string) {
			_, bound, isPoll := strings.Cut(request, "SystemModstamp >")
			if isPoll {
				once.Do(func() {
					for n := range 5 {
						w.insert(values{"LastName": fmt.Sprint(n), "SystemModstamp": strings.Trim(bound, "= Z") + ".000Z"})
					}
				})
			}
		}
	})
	if report := w.poll(); report.Inserted != 5 {
		t.Errorf("five rows stamped with the poll's own bound gave %+v", report)
	}
}

func TestBugStartDateHidesOldRows(t *testing.T) {
	w := newWorld(t, "Contact")
	const then = "1999-03-08T10:00:00.000Z"
	w.insert(values{"LastName": "Early", "CreatedDate": then, "LastModifiedDate": then, "SystemModstamp": then})
	w.load()
	w.Expect("SELECT LastName, SystemModstamp FROM crm", "Early,1999-03-08T10:00:00Z")
}

func TestBugDuplicatesInAFullLoad(t *testing.T) {
	for name, behave := range map[string]func(*orgtest.Behaviour){
		"bulk pages break off": func(b *orgtest.Behaviour) { b.BreakResults = 2 },
		"a bulk page is short": func(b *orgtest.Behaviour) { b.ShortResults = 1 },
		"REST pages":           func(b *orgtest.Behaviour) { b.OutOfJobs = true },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "Contact")
			ids := w.people(25)
			w.org.Set(func(b *orgtest.Behaviour) {
				behave(b)
				b.PageSize, b.Before = 10, func(string) { w.org.Update(values{"Title": "Moved to the end"}, ids[0]) }
			})
			if report := w.load(); report.RowsRead != 25 || report.Inserted != 25 {
				t.Errorf("25 rows gave %+v", report)
			}
			w.equalsOrg("LastName")
		})
	}
}

func TestBugHardDeletesNeverArrive(t *testing.T) {
	for name, c := range map[string]struct {
		trait    func(*orgtest.Object)
		after    func(*orgtest.Org)
		sweeps   int
		settings []string
	}{
		"no recycle bin":         {func(o *orgtest.Object) { o.NoRecycleBin = true }, func(*orgtest.Org) {}, 0, nil},
		"an emptied recycle bin": {func(*orgtest.Object) {}, func(o *orgtest.Org) { o.EmptyRecycleBin("Thing__c") }, 0, nil},
		"no log either":          {func(o *orgtest.Object) { o.NoRecycleBin, o.NoDeletionLog = true, true }, func(o *orgtest.Org) { o.Advance(61 * time.Minute) }, 1, nil},
		"a purged log":           {func(o *orgtest.Object) { o.NoRecycleBin = true }, func(o *orgtest.Org) { o.Advance(time.Minute); o.PurgeDeletionLog("Thing__c") }, 1, nil},
		"over 15 days since":     {func(o *orgtest.Object) { o.NoRecycleBin = true }, func(o *orgtest.Org) { o.Advance(16 * 24 * time.Hour) }, 1, []string{"sweep_every: 100d"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "Thing__c", c.settings...)
			w.custom("LastName", c.trait)
			ids := w.people(3)
			w.load()
			w.org.Delete(ids[1])
			c.after(w.org)
			w.poll()
			w.equalsOrg("LastName")
			w.expectRequests("SELECT Id,SystemModstamp FROM", c.sweeps)
		})
	}
}

func (w *world) expectRefreshOf(field string) {
	id := w.insert(values{field: "before"})
	w.org.Advance(time.Hour)
	w.load()
	w.org.Recalculate(values{field: "after"}, id)
	w.poll()
	w.Expect("SELECT "+field+" FROM crm", "before")
	w.org.Advance(6*time.Hour + time.Minute) // the client knows the org's time only to the second
	w.poll()
	w.Expect("SELECT "+field+", CreatedDate IS NOT NULL FROM crm", "after,true")
	w.poll()
	w.expectRequests("SELECT Id,"+field+" FROM", 1)
}

func TestBugFormulaValuesGoStale(t *testing.T) {
	w := newWorld(t, "Contact", "refresh_every: 6h")
	w.org.AddFields("Contact", orgtest.Field{Name: "Age__c", Type: "string", Formula: true})
	w.expectRefreshOf("Age__c")
}

func TestBugFieldChangesWithTheDateButIsNoFormula(t *testing.T) {
	w := newWorld(t, "ContractLineItem", "refresh_every: 6h", "refresh_fields: [status]")
	w.org.Define(orgtest.Object{Name: "ContractLineItem", Prefix: "811", Fields: orgtest.Fields("Status:picklist Description")})
	w.expectRefreshOf("Status")
}

func TestBugNewFieldsAreMissedUntilRestart(t *testing.T) {
	w := newWorld(t, "Contact")
	ids := w.people(2)
	w.load()
	w.org.AddFields("Contact", orgtest.Fields("Tier__c")...)
	w.org.Recalculate(values{"Tier__c": "Gold"}, ids[0])
	w.load()
	w.equalsOrg("Tier__c")

	w.stream()
	w.org.AddFields("Contact", orgtest.Fields("Region__c")...)
	w.org.Update(values{"Region__c": "North"}, ids[1])
	w.equalsOrg("Tier__c", "Region__c")
}

func textRows(texts ...string) (rows []values) {
	for _, text := range texts {
		rows = append(rows, values{"Text__c": text})
	}
	return rows
}

func (w *world) expectTextsSurvive(texts ...string) {
	w.custom("Text__c:textarea")
	w.byEveryAPI(textRows(texts...), "SELECT Text FROM crm WHERE Text IS NOT NULL ORDER BY Id", texts...)
}

func TestBugNULBytes(t *testing.T) {
	newWorld(t, "Thing__c").expectTextsSurvive("a\x00b", "\x00", "after")
}

func TestBugPostcodesLoseZeros(t *testing.T) {
	newWorld(t, "Thing__c").expectTextsSurvive("00501", "12345678901234567890123", "1E5", "1.10")
}

func TestBugTextsBecomeNull(t *testing.T) {
	newWorld(t, "Thing__c").expectTextsSurvive("NA", "N/A", "None", "null", "NULL", "#N/A", " ")
}

func TestBugCharacterSplitAcrossChunks(t *testing.T) {
	w := newWorld(t, "Thing__c")
	w.org.Set(func(b *orgtest.Behaviour) { b.Trickle = true })
	w.expectTextsSurvive("Åsa Müller", "山田 太郎", "🙂 Ã©")
}

func TestBugLineBreaksAreLost(t *testing.T) {
	newWorld(t, "Thing__c").expectTextsSurvive("one\ntwo", "one\r\ntwo\r", "\n\n", `say "a,b"`+"\n"+`""`, "a\u2028b")
}

func TestBugIntegersArriveWithAPoint(t *testing.T) {
	w := newWorld(t, "Thing__c")
	w.custom("Count__c:int Amount__c:currency Ratio__c:double")
	w.org.Set(func(b *orgtest.Behaviour) { b.JavaNumbers = true })
	w.byEveryAPI([]values{{"Count__c": "47", "Amount__c": "123456789.25", "Ratio__c": "0.1"}, {"Count__c": "-3", "Amount__c": "20000000", "Ratio__c": "0.000001"}},
		`SELECT "Count", Amount, Ratio FROM crm ORDER BY Id`, "47,123456789.25,0.1", "-3,20000000,0.000001")
}

func TestBugWideObjectsOverflowTheURI(t *testing.T) {
	w := newWorld(t, "Thing__c")
	var names []string
	for n := range 400 {
		names = append(names, fmt.Sprintf("A_field_with_a_name_of_forty_letters_%03d__c", n))
	}
	w.custom(strings.Join(names, " "), func(o *orgtest.Object) { o.NoRecycleBin, o.NoBulk = true, true })
	var ids []string
	for n := range 5 {
		ids = append(ids, w.insert(values{names[0]: fmt.Sprint("first ", n), names[399]: fmt.Sprint("last ", n)}))
	}
	var once sync.Once
	w.org.Set(func(b *orgtest.Behaviour) {
		b.PageSize, b.Before = 3, func(request string) {
			if strings.Contains(request, "Id IN") { // the parts now page differently
				once.Do(func() {
					w.org.Delete(ids[0])
					w.org.Set(func(b *orgtest.Behaviour) { b.PageSize = 1 })
				})
			}
		}
	})
	w.load()
	w.equalsOrg(names[0], names[399])
}

func TestBugTimesAreSpeltDifferently(t *testing.T) {
	w := newWorld(t, "Thing__c")
	w.custom("Seen__c:datetime Born__c:date Opens__c:time Active__c:boolean")
	w.byEveryAPI([]values{{"Seen__c": "2026-08-14T09:30:15.250Z", "Born__c": "1961-04-12", "Opens__c": "08:15:00.000Z", "Active__c": "true"}, {}},
		"SELECT Seen, Born, Opens, Active FROM crm ORDER BY Id", "2026-08-14T09:30:15.25Z,1961-04-12,08:15:00.000Z,true", ",,,false")
}

func TestBugCompoundFieldsFailBulkJobs(t *testing.T) {
	w := newWorld(t, "Contact")
	w.org.AddFields("Contact", orgtest.Fields("Photo__c:base64")...)
	w.insert(values{"FirstName": "Ada", "LastName": "Byron", "MailingCity": "London", "MailingLatitude": "51.5"})
	if report := w.load(); len(report.Warnings) > 0 {
		t.Errorf("the load warned: %q", report.Warnings)
	}
	w.Expect("SELECT Name, MailingCity, MailingLatitude FROM crm", "Ada Byron,London,51.5")
	w.expectRequests("/queryAll", 0)
}

func TestBugEndlessRetriesUseUpTheQuota(t *testing.T) {
	w := newWorld(t, "Contact")
	w.people(1)
	w.org.Fail("/results", 1, http.StatusBadGateway, "")
	w.load()
	w.org.Set(func(b *orgtest.Behaviour) { b.RetryAfter = "0" })
	w.org.Fail("/queryAll", 1000, http.StatusServiceUnavailable, "SERVER_UNAVAILABLE")
	w.fails("503 SERVER_UNAVAILABLE", "gave up after 10 attempts")
	w.expectRequests("/queryAll", 10)
}

func TestBugIdsDifferOnlyInCase(t *testing.T) {
	w := newWorld(t, "Contact")
	upper := w.insert(values{"Id": orgtest.LongID("003Ab00000XyZ12"), "LastName": "Upper", "AccountId": "001Ab00000XyZ12"})
	w.insert(values{"Id": orgtest.LongID("003Ab00000xyz12"), "LastName": "Lower"})
	w.stream()
	w.await("SELECT Id, LastName, AccountId FROM crm ORDER BY Id", "003Ab00000XyZ12IAF,Upper,001Ab00000XyZ12IAF", "003Ab00000xyz12IAA,Lower,")
	w.org.Quietly(func() { w.org.Delete(upper) })
	w.org.Raise("Contact", "GAP_DELETE", upper[:15])
	w.await("SELECT LastName FROM crm", "Lower")
}

func TestBugEventIsDroppedWhileTheReplayIDAdvances(t *testing.T) {
	t.Run("an unreadable event", func(t *testing.T) {
		w := newWorld(t, "Contact")
		ids := w.people(2)
		w.stream()
		w.org.Quietly(func() { w.org.Update(values{"Title": "In the unreadable event"}, ids[0]) })
		w.org.RaiseGarbled("Contact")
		w.equalsOrg("Title")
		w.awaitSubscriber()
		w.org.Update(values{"Title": "After it"}, ids[1])
		w.equalsOrg("Title")
		w.mentions(w.history(), "a change event is unreadable")
	})
	t.Run("a failed fetch", func(t *testing.T) {
		w := newWorld(t, "Contact")
		ids := w.people(1)
		w.stream()
		w.org.Fail("Id IN", 1, http.StatusBadRequest, "QUERY_TIMEOUT")
		w.org.Recalculate(values{"Title": "Known only from the event", "SystemModstamp": "2001-01-01T00:00:00.000Z"}, ids[0])
		w.org.Raise("Contact", "GAP_UPDATE", ids[0])
		w.equalsOrg("Title")
	})
	t.Run("a full buffer", testFullBuffer)
}

func TestBugExpiredReplayIDLoopsSilently(t *testing.T) {
	w := newWorld(t, "Contact")
	ids := w.people(3)
	w.stream()()
	w.org.Update(values{"Title": "While away"}, ids[0])
	w.org.Delete(ids[1])
	w.org.ExpireEvents()
	w.serve()
	w.until(func() (bool, any) { return len(w.org.Requests("ChangeEvent LATEST")) == 2, w.org.Requests("Subscribe") })
	w.awaitSubscriber()
	w.org.Update(values{"Title": "Streamed again"}, ids[2])
	w.equalsOrg("Title")
	w.expectRequests("ChangeEvent CUSTOM", 1)
	w.mentions(w.history(), "no longer keeps the change events")
}
