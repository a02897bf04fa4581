package orgtest

import (
	"slices"
	"strings"
	"time"
)

// Object is a table of the org. Define adds Id and the system fields.
type Object struct {
	Name   string
	Prefix string // the first three characters of its ids
	Fields []Field

	NoEvents      bool
	NotSelected   bool // it supports change events, but Setup has not turned them on
	InDevelopment bool
	NoRecycleBin  bool
	NoDeletionLog bool
	NoBulk        bool
	NoStamps      bool

	rows      map[string]Values
	deletions []deletion
	logStart  time.Time
}

// Field is a column. Its Type is as describe names it.
type Field struct {
	Name, Type string
	Formula    bool
	Derived    bool   // change events leave it out
	PartOf     string // the compound field
	Part       string // its name there
}

// Fields reads a list such as "Email:email Title", in which the type is string unless given.
func Fields(list string) (fields []Field) {
	for _, item := range strings.Fields(list) {
		name, kind, typed := strings.Cut(item, ":")
		if !typed {
			kind = "string"
		}
		fields = append(fields, Field{Name: name, Type: kind})
	}
	return fields
}

func address(prefix string) []Field {
	fields := []Field{{Name: prefix + "Address", Type: "address"}}
	for _, part := range Fields("Street:textarea City State PostalCode Country Latitude:double Longitude:double") {
		fields = append(fields, Field{Name: prefix + part.Name, Type: part.Type, PartOf: fields[0].Name, Part: part.Name})
	}
	return fields
}

func standardObjects() []Object {
	person := []Field{
		{Name: "Name", Type: "string"},
		{Name: "FirstName", Type: "string", PartOf: "Name", Part: "FirstName"},
		{Name: "LastName", Type: "string", PartOf: "Name", Part: "LastName"},
	}
	return []Object{
		{Name: "Contact", Prefix: "003", Fields: slices.Concat(person, address("Mailing"),
			Fields("AccountId:reference Email:email Phone:phone Title Department Birthdate:date Description:textarea HasOptedOutOfEmail:boolean"))},
		{Name: "Lead", Prefix: "00Q", Fields: slices.Concat(person, address(""), Fields("Company Email:email Phone:phone Status:picklist"))},
		{Name: "Account", Prefix: "001", Fields: slices.Concat(
			Fields("Name Type:picklist ParentId:reference Phone:phone Website:url Industry:picklist AnnualRevenue:currency NumberOfEmployees:int"),
			address("Billing"), address("Shipping"), []Field{{Name: "LastActivityDate", Type: "date", Derived: true}})},
		{Name: "Order", Prefix: "801", Fields: Fields("OrderNumber AccountId:reference BillToContactId:reference EffectiveDate:date Status:picklist TotalAmount:currency")},
	}
}

// Define adds an object, or replaces it with an empty one.
func (o *Org) Define(object Object) {
	defer o.locked()()
	object.Fields = slices.Concat(Fields("Id:id"), object.Fields)
	if !object.NoRecycleBin {
		object.Fields = append(object.Fields, Field{Name: "IsDeleted", Type: "boolean", Derived: true})
	}
	if !object.NoStamps {
		object.Fields = slices.Concat(object.Fields, Fields("CreatedDate:datetime LastModifiedDate:datetime"), []Field{{Name: "SystemModstamp", Type: "datetime", Derived: true}})
	}
	object.rows = map[string]Values{}
	o.objects[strings.ToLower(object.Name)] = &object
}

// Alter changes an object's fields or traits.
func (o *Org) Alter(name string, change func(*Object)) {
	defer o.locked()()
	change(o.objects[strings.ToLower(name)])
}

// AddFields appends fields to an object.
func (o *Org) AddFields(name string, fields ...Field) {
	o.Alter(name, func(object *Object) { object.Fields = append(object.Fields, fields...) })
}

// RemoveField deletes a field, or hides it from the user, which looks the same.
func (o *Org) RemoveField(name, field string) {
	o.Alter(name, func(object *Object) {
		object.Fields = slices.DeleteFunc(slices.Clone(object.Fields), func(f Field) bool { return f.Name == field })
	})
}

func (o *Object) field(name string) (Field, bool) {
	at := slices.IndexFunc(o.Fields, func(f Field) bool { return strings.EqualFold(f.Name, name) })
	if at < 0 {
		return Field{}, false
	}
	return o.Fields[at], true
}

func (o *Object) partsOf(compound string) []Field {
	return slices.DeleteFunc(slices.Clone(o.Fields), func(f Field) bool { return f.PartOf != compound })
}

func (o *Object) eventName() string {
	if custom, ok := strings.CutSuffix(o.Name, "__c"); ok {
		return custom + "__ChangeEvent"
	}
	return o.Name + "ChangeEvent"
}

func (o *Org) objectOfEvent(name string) *Object {
	for _, object := range o.objects {
		if object.eventName() == name && !object.NoEvents && !object.InDevelopment {
			return object
		}
	}
	return nil
}

func (o *Org) describe(name string) (any, *refusal) {
	object, isEvent := o.objects[strings.ToLower(name)], false
	if object != nil {
		name = object.Name
	} else if object, isEvent = o.objectOfEvent(name), true; object == nil {
		return nil, notFound()
	}
	var fields []any
	for _, f := range object.Fields {
		var compound any
		if f.PartOf != "" {
			compound = f.PartOf
		}
		if !isEvent || (!f.Derived && !f.Formula) {
			fields = append(fields, map[string]any{
				"name": f.Name, "label": f.Name, "type": f.Type, "calculated": f.Formula, "compoundFieldName": compound,
				"scale": map[string]int{"double": 2, "currency": 2}[f.Type], "custom": strings.HasSuffix(f.Name, "__c"),
			})
		}
	}
	return map[string]any{
		"name": name, "keyPrefix": object.Prefix, "custom": strings.HasSuffix(name, "__c"), "fields": fields,
		"queryable": !isEvent, "replicateable": !isEvent && !object.NoDeletionLog,
	}, nil
}
