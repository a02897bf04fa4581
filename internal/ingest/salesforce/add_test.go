package salesforce_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/cli"
	"github.com/tarndata/tarn/internal/ingest/salesforce/orgtest"
)

func (w *world) tarn(status int, args ...string) string {
	w.t.Helper()
	var output strings.Builder
	if got := cli.Main(append([]string{"-C", w.Dir}, args...), strings.NewReader(""), &output, &output); got != status {
		w.t.Fatalf("tarn %s ended with %d:\n%s", args, got, &output)
	}
	return output.String()
}

func TestAddWritesStreamsAndStandardMappings(t *testing.T) {
	w := newWorld(t, "Contact")
	w.Write("tarn.yaml", "")
	w.org.AddFields("Contact", orgtest.Fields("Email__c")...)
	account := w.org.Insert("Account", values{"Name": "Acme", "NumberOfEmployees": "12", "BillingCity": "Oslo"})
	contact := w.insert(values{"FirstName": "Ada", "LastName": "Byron", "Email": "ada@example.com", "Email__c": "other", "AccountId": account})
	w.org.Insert("Lead", values{"LastName": "Lovelace", "Email": "ada@example.org", "City": "London"})
	w.org.Insert("Order", values{"OrderNumber": "00000100", "AccountId": account, "BillToContactId": contact, "TotalAmount": "19.9", "EffectiveDate": "2026-02-01"})
	add := func(status int, args ...string) string {
		return w.tarn(status, append([]string{"add", "salesforce", "--url", w.org.URL, "--pubsub", w.org.PubSub}, args...)...)
	}
	w.mentions(add(1, "Contacts"), "no object Contacts")
	w.mentions(add(0, "Contact", "--map"), "contact_individual", "then streams")
	add(0, "lead", "--map")
	w.mentions(add(0, "Account", "--map"), "stays in batch", "LastActivityDate")
	add(0, "Order", "--map")
	w.mentions(add(0, "Account", "--name", "firms", "--refresh-formulas"), "--map", "then streams")

	w.tarn(0, "check")
	w.tarn(0, "run")
	w.Expect(`SELECT LastName, EmailAddress FROM model.Individual i JOIN model.ContactPointEmail e ON e.PartyId = i.Id AND e.KQ_PartyId = i.KQ_Id ORDER BY 1`,
		"Byron,ada@example.com", "Lovelace,ada@example.org")
	w.Expect(`SELECT OrderNumber, GrandTotalAmount, a.Name, EmployeeCount, i.FirstName FROM model.SalesOrder o
		JOIN model.Account a ON a.Id = o.BillToAccountId AND a.KQ_Id = o.KQ_BillToAccountId
		JOIN model.Individual i ON i.Id = o.SoldToCustomerId AND i.KQ_Id = o.KQ_SoldToCustomerId`, "00000100,19.9,Acme,12,Ada")
	w.Expect("SELECT CityName FROM model.ContactPointAddress WHERE CityName IS NOT NULL ORDER BY 1", "London", "Oslo")
	w.Expect("SELECT OrderNumber FROM lake.order", "00000100")
	w.mentions(w.tarn(0, "status", "--json"), `"processing": "batch"`, "derived fields")
	if written, err := os.ReadFile(filepath.Join(w.Dir, "tarn.yaml")); err != nil || strings.Contains(string(written), orgtest.ClientSecret) {
		t.Errorf("%v:\n%s", err, written)
	}
}
