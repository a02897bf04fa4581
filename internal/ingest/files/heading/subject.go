package heading

import "slices"

// Subject is the kind of thing that a row stands for, or that an id names.
type Subject uint8

// The subjects. Those from Session on happen, and one of each may have many of the later ones.
const (
	Unknown Subject = iota
	Person
	Company
	Product
	Setting // where or how something happens: a store, a campaign, a device
	Session
	Order
	Payment
	Line
	Event
)

// Happens reports whether one person can have any number of them.
func (s Subject) Happens() bool { return s >= Session }

var subjects = func() map[string]Subject {
	all := map[string]Subject{}
	for subject, nouns := range map[Subject]string{
		Person: `person customer cust user client contact member lead subscriber visitor guest shopper buyer individual profile patient
			student employee donor player attendee passenger recipient prospect anonymous anon distinct pseudo
			kunde kunden klant cliente usuario`,
		Company: `account company organization organisation org business vendor supplier merchant seller partner`,
		Product: `product article artikel variant item catalog inventory stock producto produit`,
		Setting: `store shop location branch warehouse campaign channel owner agent rep manager device cookie browser app portal tenant
			country region state city postal zip currency category type status stage pipeline plan coupon promo discount card phone`,
		Session: `session visit cart checkout subscription contract conversation`,
		Order: `order sale purchase invoice receipt booking reservation deal opportunity quote ticket case trip donation appointment
			bestell bestellung bestellungen auftrag auftrags rechnung rechnungs rechnungen commande facture pedido factura`,
		Payment: `payment transaction txn trans charge refund return payout transfer shipment delivery review rating feedback response`,
		Line:    `line lineitem detail`,
		Event:   `event message insert hit click view pageview impression activity interaction engagement log history track tracking call`,
	} {
		for noun := range SetOf(nouns) {
			all[noun] = subject
		}
	}
	return all
}()

// SubjectOf takes a noun, singular or plural.
func SubjectOf(noun string) Subject { return subjects[Singular(noun)] }

// Subject goes by the last word. An order's item is a line, and any other item a product.
func (w Words) Subject() Subject {
	last := Singular(w.Last())
	if last == "item" && len(w) > 1 && SubjectOf(w[len(w)-2]).Happens() {
		return Line
	}
	return SubjectOf(last)
}

// Identifier is a name such as "Order ID", taken apart.
type Identifier struct {
	// Of is what it identifies: order. It is empty in a bare name such as id.
	Of Words
	// Firm is set for an id, and not for a number, code or address, which may be reused or restart.
	Firm bool
}

var (
	idWords     = SetOf(`id uuid guid pk`)
	numberWords = SetOf(`number nummer num no nr`)
	labelWords  = SetOf(`key code ref reference handle slug`)
	impliedOf   = map[string]string{"sku": "product", "isbn": "product", "email": "person", "mail": "person", "username": "person", "uid": "user"}
)

// Identifies reports whether the name is that of something that tells things apart.
func (w Words) Identifies() (Identifier, bool) {
	if w.Last() == "address" && w.HasAny(Set{"email": true, "mail": true}) {
		w = w[:len(w)-1]
	}
	if len(w) == 0 {
		return Identifier{}, false
	}
	last, before := w.Last(), slices.Clip(w[:len(w)-1])
	switch {
	case idWords[last]:
		return Identifier{Of: before, Firm: true}, true
	case numberWords[last] || labelWords[last]:
		return Identifier{Of: before}, true
	case impliedOf[last] != "":
		return Identifier{Of: append(before, impliedOf[last])}, true
	case w[0] == "id" && len(w) == 2: // as in id_cliente
		return Identifier{Of: w[1:], Firm: true}, true
	}
	return Identifier{}, false
}

// IsNumber reports whether the name ends as "Line No" does.
func (w Words) IsNumber() bool { return numberWords[w.Last()] }
