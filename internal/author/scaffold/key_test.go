package scaffold_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/author/scaffold"
)

// No column repeats in these files unless the case gives its rows, so only names can decide. A ? marks a guess.
func TestKeyFollowsNames(t *testing.T) {
	for file, want := range map[string]string{
		"orders.csv Customer ID,Order ID,Total":                         "order_id",
		"orders.csv customer_id,Order Number,Total":                     "order_number",
		"Orders_by_customer.csv CustomerID,OrderID":                     "OrderID",
		"customer_orders_2026.csv customerid,orderid":                   "orderid",
		"orders.csv Email,Order #,Total":                                "order",
		"orders.csv customer_id,total":                                  "_row?",
		"export.csv Customer ID,Order ID,Total":                         "order_id?",
		"export.csv Customer ID,Date,Total":                             "_row?",
		"export.csv Kundennummer,Bestellnummer,Betrag":                  "Bestellnummer?",
		"export.csv id_cliente,id_pedido":                               "id_pedido?",
		"export.csv order_id,payment_id,amount":                         "payment_id?",
		"export.csv Customer ID,Name,Email,Last order date":             "customer_id?",
		"export.csv agent_id,policy_id":                                 "policy_id?",
		"export.csv holder_id,policy_id":                                "_row?",
		"export.csv Associated Company ID,Record ID":                    "record_id",
		"export.csv No.,Name":                                           "_row?",
		"policies.csv holder_id,policy_id":                              "policy_id",
		"sales.csv customer_id,order_id":                                "order_id?",
		"refunds.csv order_id,amount":                                   "_row?",
		"payments.csv order_id,transaction_id":                          "transaction_id?",
		"events.csv visitor_id,session_id,event_id":                     "event_id",
		"events.csv anonymousId,userId,messageId":                       "messageId?",
		"events.csv visitor_id,session_id,page":                         "_row?",
		"pageviews.csv fingerprint_id,url":                              "_row?",
		"data.csv visitor_id,event,timestamp":                           "_row?",
		"data.csv user_pseudo_id,event_name":                            "_row?",
		"customer_addresses.csv customer_id,street":                     "_row?",
		"customer_details.csv customer_id,street":                       "customer_id",
		"customers.csv last_order_id,account_id,user_id":                "user_id?",
		"contacts.csv AccountId,OwnerId,Id":                             "Id",
		"contacts.csv Account ID,Email Address":                         "email_address?",
		"products.csv Vendor ID,SKU,Price":                              "SKU?",
		"people.csv name,age":                                           "_row?",
		"orders.csv order_id,sku,quantity":                              "order_id?",
		"order_items.csv order_id,product_id,quantity":                  "_row?",
		"order_items.csv order_id,order_item_id":                        "order_item_id",
		"orders.csv order_id,line_no,sku":                               "order_id line_no?",
		"orders.csv Name,Id,Lineitem name,Lineitem price":               "_row?",
		"orders.csv order_id,customer_id\n1,7\n1,8":                     "_row?",
		"traffic.csv Date,Channel,Sessions\n2026-01-01,Email,5":         "Date Channel?",
		"traffic.csv Date,Channel,Sessions\n20260101,a,5\n20260101,a,6": "_row?",
	} {
		name, content, _ := strings.Cut(file, " ")
		if !strings.Contains(content, "\n") {
			others := strings.Count(content, ",")
			content += "\n1" + strings.Repeat(",1", others) + "\n2" + strings.Repeat(",2", others)
		}
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte(content+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		proposal, err := scaffold.Propose(t.Context(), scaffold.Request{Path: path})
		if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		got := strings.Join(proposal.Key, " ")
		if proposal.KeyGuess != nil {
			got += "?"
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", file, got, want)
		}
	}
}
