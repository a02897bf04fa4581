// Package demo generates a small shop's project and data. Every person in it is invented.
package demo

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
)

//go:embed tarn.yaml
var definitions string

// Suggestions are commands to try in the project.
var Suggestions = []string{
	"tarn query 'SELECT * FROM city_value ORDER BY total DESC'",
	"tarn changes customer_value --since 1",
	"tarn why Individual 42",
	"tarn identity",
	"tail -n 3 out/thank_you/*",
	"tarn verify",
	"tarn run products --accept",
}

const (
	customerCount = 5_000
	orderCount    = 100_000
	productCount  = 200
	productsFile  = "inbox/products/export.csv"
	orderHeader   = "id,customer_id,amount,status,ordered_at"
)

var (
	firstNames = strings.Fields("Ada Bo Cleo Dev Eli Fay Gus Hana Ivo Jun Kai Lena Milo Nia Omar Pia Quinn Rosa Sam Tess")
	lastNames  = strings.Fields("Alder Birch Cedar Elm Fir Hazel Juniper Larch Maple Oak Pine Rowan Spruce Willow Yew")
	tiers      = []string{"gold", "silver"}
	cities     = strings.Fields("Accra Bergen Cusco Dunedin Kyoto Leeds Lyon Porto Pune Tartu Tucson Utrecht")
)

// Shop is a generated project.
type Shop struct {
	dir    string
	random *rand.Rand
	now    time.Time
}

// Create writes the project and its first files into a folder that is new or empty.
func Create(dir string) (*Shop, error) {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return nil, fmt.Errorf("%s is not empty, and the demo overwrites nothing; name a new folder", dir)
	}
	s := &Shop{dir: dir, random: rand.New(rand.NewPCG(360, 7)), now: time.Now().UTC()}
	customers := []string{"id,first_name,last_name,email,city"}
	contacts := []string{"id,first_name,last_name,email,tier"}
	for id := 1; id <= customerCount; id++ {
		first, last := pick(s, firstNames), pick(s, lastNames)
		email := strings.ToLower(fmt.Sprintf("%s.%s%d@example.com", first, last, id))
		customers = append(customers, fmt.Sprintf("%d,%s,%s,%s,%s", id, first, last, email, pick(s, cities)))
		if id%2 == 0 { // the CRM knows half of them, under ids of its own
			contacts = append(contacts, fmt.Sprintf("%d,%s,%s,%s,%s", id/2, first, last, strings.ToUpper(email), pick(s, tiers)))
		}
	}
	orders := []string{orderHeader}
	for id := 1; id <= orderCount; id++ {
		orders = append(orders, s.order(id, 365*24*time.Hour))
	}
	return s, s.write(map[string][]string{
		project.MainFile:          {strings.TrimSuffix(definitions, "\n")},
		"inbox/customers/001.csv": customers,
		"inbox/contacts/001.csv":  contacts,
		"inbox/orders/001.csv":    orders,
		productsFile:              products(productCount),
	})
}

// Summary says how much data the shop has.
func (s *Shop) Summary() string {
	return render.Counted(customerCount, "shop customer") + ", " + render.Counted(customerCount/2, "CRM contact") + " and " + render.Counted(orderCount, "order")
}

// Change adds files that change a few orders, and says what they do.
func (s *Shop) Change() (string, error) {
	const corrected, placed, erased = 10, 10, 5
	orders, deletions := []string{orderHeader}, []string{}
	for i := range corrected {
		orders = append(orders, s.order(1+i*97, 24*time.Hour))
	}
	for i := range placed {
		orders = append(orders, s.order(orderCount+1+i, time.Hour))
	}
	for i := range erased {
		deletions = append(deletions, orderID(orderCount-i))
	}
	return fmt.Sprintf("%d orders were corrected, %d placed and %d deleted", corrected, placed, erased),
		s.write(map[string][]string{"inbox/orders/002.csv": orders, "inbox/orders/Deletion_002.csv": deletions})
}

// CutExportShort replaces the products' export by its first few lines, as a failed transfer would.
func (s *Shop) CutExportShort() error {
	return s.write(map[string][]string{productsFile: products(productCount / 10)})
}

func products(count int) []string {
	lines := []string{"id,price"}
	for id := 1; id <= count; id++ {
		lines = append(lines, fmt.Sprintf("P-%03d,%d.90", id, 4+id%60))
	}
	return lines
}

// Segment names the one that EditSegment changes.
const Segment = "active_gold"

// EditSegment gives the segment other criteria in a copy of the project, and says which.
func EditSegment(dir string) (string, error) {
	edited := strings.NewReplacer("total > 1000", "total > 2000", "INTERVAL 7 DAY", "INTERVAL 14 DAY").Replace(definitions)
	return "over 2,000 spent and an order in 14 days", os.WriteFile(filepath.Join(dir, project.MainFile), []byte(edited), 0o644)
}

func pick(s *Shop, choices []string) string { return choices[s.random.IntN(len(choices))] }

func orderID(n int) string { return fmt.Sprintf("SO-%06d", n) }

// order was placed within the given time before now.
func (s *Shop) order(id int, within time.Duration) string {
	status, cents := "paid", 500+s.random.IntN(20_000)
	if s.random.IntN(20) == 0 {
		status = "returned"
	}
	placed := s.now.Add(-time.Duration(s.random.Int64N(int64(within))))
	return fmt.Sprintf("%s,%d,%d.%02d,%s,%s", orderID(id), 1+s.random.IntN(customerCount), cents/100, cents%100, status, placed.Format(time.RFC3339))
}

func (s *Shop) write(files map[string][]string) error {
	for name, lines := range files {
		path := filepath.Join(s.dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644); err != nil {
			return err
		}
	}
	return nil
}
