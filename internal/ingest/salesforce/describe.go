package salesforce

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/ingest/salesforce/rest"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

const (
	idField       = "Id"
	deletedField  = "IsDeleted"
	systemStamp   = "SystemModstamp"
	modifiedStamp = "LastModifiedDate"
)

// object is what the org says of the stream's object.
type object struct {
	*rest.Object
	fields      map[string]rest.Field // those that a stream can read
	stamp       string                // the field to poll by, if any
	recycleBin  bool                  // deleted rows stay for a while, marked IsDeleted
	hasEvents   bool
	describedAt time.Time
	// Values that change while the stamp stands still, and with no event.
	formulas, derived, listed []string
}

func (o *object) goesStale(field string) bool {
	return slices.Contains(o.formulas, field) || slices.Contains(o.derived, field) || slices.Contains(o.listed, field)
}

func (o *object) eventName() string {
	if custom, ok := strings.CutSuffix(o.Name, "__c"); ok {
		return custom + "__ChangeEvent"
	}
	return o.Name + "ChangeEvent"
}

func (s *source) Describe(ctx context.Context, wanted []string) (*connector.Description, error) {
	if err := s.connect(); err != nil {
		return nil, err
	}
	described, err := s.client.Describe(ctx, s.settings.Object)
	switch {
	case rest.Refused(err, http.StatusNotFound):
		return nil, fmt.Errorf("the org has no object %s that this user may read; check its API name (a custom one ends in __c) and the user's permissions", s.settings.Object)
	case err != nil:
		return nil, err
	case !described.Queryable:
		return nil, fmt.Errorf("the org does not let %s be queried; choose another object", described.Name)
	}
	session, err := s.client.Session(ctx)
	if err != nil {
		return nil, err
	}
	o := &object{Object: described, fields: map[string]rest.Field{}, describedAt: s.client.Now().Truncate(time.Second)}
	description := &connector.Description{Key: []string{idField}, Identity: session.Org + "/" + o.Name}
	for _, field := range described.Fields {
		if field.Name == deletedField {
			o.recycleBin = true
		} else if t, readable := typeOf(field); readable {
			o.fields[field.Name] = field
			description.Fields = append(description.Fields, connector.Field{Name: field.Name, Type: t})
		}
	}
	if _, keyed := o.fields[idField]; !keyed {
		return nil, fmt.Errorf("%s has no field Id; choose another object", o.Name)
	}
	for _, stamp := range []string{"LoginTime", "CreatedDate", modifiedStamp, systemStamp} { // the best comes last
		if o.fields[stamp].Type == "datetime" {
			o.stamp = stamp
		}
	}
	if err := s.findStaleFields(ctx, o, description.Fields); err != nil {
		return nil, err
	}
	s.object, description.Modified = o, o.stamp
	description.Obstacle, err = s.obstacle(ctx, wanted)
	return description, err
}

func (s *source) findStaleFields(ctx context.Context, o *object, fields []connector.Field) error {
	event, err := s.client.Describe(ctx, o.eventName())
	if o.hasEvents = err == nil; !o.hasEvents && !rest.Refused(err, http.StatusNotFound) && !rest.Forbidden(err) {
		return err
	}
	var names []string
	for _, field := range fields {
		names = append(names, field.Name)
		inEvents := slices.ContainsFunc(event.Fields, func(f rest.Field) bool { return f.Name == field.Name })
		switch {
		case o.fields[field.Name].Calculated:
			o.formulas = append(o.formulas, field.Name)
		case o.hasEvents && !inEvents && field.Name != idField && field.Name != systemStamp:
			o.derived = append(o.derived, field.Name)
		}
	}
	for _, name := range s.settings.RefreshFields {
		at := slices.IndexFunc(names, func(field string) bool { return schema.SameField(field, name.Value) })
		if at < 0 {
			return fmt.Errorf("refresh_fields: %s has no field %q%s; correct or remove it", o.Name, name.Value, schema.DidYouMean(name.Value, names))
		}
		o.listed = append(o.listed, names[at])
	}
	return nil
}

// obstacle gives every reason to stay in batch that shows without subscribing, each with its remedy.
func (s *source) obstacle(ctx context.Context, wanted []string) (string, error) {
	o := s.object
	if s.settings.Streaming == "off" {
		return "streaming: is off; set it to auto to stream", nil
	}
	var reasons []string
	add := func(format string, args ...any) { reasons = append(reasons, fmt.Sprintf(format, args...)) }
	inDevelopment, err := s.inDevelopment(ctx)
	switch {
	case err != nil:
		return "", err
	case inDevelopment:
		add("%s is still in development; set its Deployment Status to Deployed in Setup", o.Name)
	case !o.hasEvents:
		return fmt.Sprintf("%s does not support change events, or this user cannot see them, so it is polled; a schedule: sets how often", o.Name), nil
	}
	if s.filter() != "" {
		add("the stream has a where: filter, which change events do not follow; remove it, and filter in a transform")
	}
	if s.settings.Formulas != project.RefreshFormulas {
		const remedy = "list the others under fields:, or set formulas: refresh to stream the others and refresh these on a schedule"
		if names := o.among(o.formulas, wanted); names != "" {
			add("formula fields are included (%s); %s", names, remedy)
		}
		if names := o.among(o.derived, wanted); names != "" {
			add("derived fields that change events do not support are included (%s); %s", names, remedy)
		}
	}
	return strings.Join(reasons, ". Also, "), nil
}

// among lists the fields that are wanted, but for those that the user has left to the refresh.
func (o *object) among(fields, wanted []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(fields), func(field string) bool {
		isWanted := wanted == nil || slices.ContainsFunc(wanted, func(name string) bool { return schema.SameField(name, field) })
		return !isWanted || slices.Contains(o.listed, field)
	}), ", ")
}

// inDevelopment is false for a user who may not view the org's setup. The subscription then decides.
func (s *source) inDevelopment(ctx context.Context) (bool, error) {
	if !s.object.Custom {
		return false, nil
	}
	status, err := s.client.SelectSetting(ctx, "EntityDefinition", "DeploymentStatus", "QualifiedApiName = "+rest.Quote(s.object.Name))
	if rest.Refused(err, http.StatusBadRequest) || rest.Forbidden(err) {
		return false, nil
	}
	return status == "InDevelopment", err
}
