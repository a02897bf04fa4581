package orgtest_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/ingest/salesforce/orgtest"
)

// runClient has a script read an org with a history. Its environment holds no proxy and no other address.
func runClient(t *testing.T, script string) {
	node, modules := os.Getenv("TARN_TEST_NODE"), os.Getenv("TARN_TEST_NODE_MODULES")
	if node == "" || modules == "" {
		t.Skip("needs $TARN_TEST_NODE (Node 22 or later) and $TARN_TEST_NODE_MODULES (where internal/server/testdata/clients/package.json is installed)")
	}
	t.Parallel()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	org := orgtest.Start(t)
	org.Set(func(b *orgtest.Behaviour) { b.PublicKey, b.PageSize, b.JobChecks = &key.PublicKey, 40, 1 })
	org.Insert("Account", orgtest.Values{"Name": "Expired"})
	org.ExpireEvents()
	ada := org.Insert("Contact", orgtest.Values{
		"FirstName": "Åsa", "LastName": "Byron", "Email": "ada@example.com", "Birthdate": "1985-12-10", "MailingCity": "London",
		"MailingLatitude": "51.5", "Description": "one\r\n\"two\", three",
	})
	var others []string
	for n := range 120 {
		others = append(others, org.Insert("Contact", orgtest.Values{"LastName": fmt.Sprint("Person ", n)}))
	}
	org.Update(orgtest.Values{"Email": "", "MailingCity": "Oslo", "Title": "Countess"}, ada)
	org.Update(orgtest.Values{"Department": "Sales"}, others[0], others[1])
	org.Update(orgtest.Values{"Description": strings.Repeat("long ", 200)}, others[2])
	org.Delete(others[3], others[4])
	org.Undelete(others[4])
	org.Raise("Contact", "GAP_UPDATE", ada)
	org.Raise("Contact", "GAP_OVERFLOW", "000000000000000AAA")

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, node, filepath.Join("testdata", script))
	command.Env = []string{
		"HOME=" + t.TempDir(), "NODE_PATH=" + filepath.Join(modules, "node_modules"), "ORG_URL=" + org.URL, "ORG_PUBSUB=" + org.PubSubOverTLS(),
		"CLIENT_ID=" + orgtest.ClientID, "CLIENT_SECRET=" + orgtest.ClientSecret, "USERNAME=" + orgtest.Username,
		"PRIVATE_KEY=" + string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	}
	if output, err := command.CombinedOutput(); err != nil || !strings.HasSuffix(string(output), "passed\n") {
		t.Fatalf("%s: %v\n%s\n%s", script, err, output, strings.Join(org.Requests(""), "\n"))
	}
}

func TestJSforceReadsTheOrg(t *testing.T) { runClient(t, "jsforce.cjs") }

func TestPubSubClientReadsTheOrg(t *testing.T) { runClient(t, "pubsub.cjs") }
