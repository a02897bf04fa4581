package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tarndata/tarn/internal/ingest/files"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/storage/bucket"
)

// Request asks for a stream that reads a file. Only Path is needed.
type Request struct {
	Path    string
	Name    string
	Key     []string
	Options files.Options
	// Approve, if set, may refuse the project as it would be, before anything is written.
	Approve func(*project.Draft) error
}

// Added is the stream that was written.
type Added struct {
	Name     string         `json:"name"`
	Files    string         `json:"files"`
	Key      []string       `json:"key"`
	KeyGuess *KeyGuess      `json:"key_guess,omitempty" doc:"Set if the key was not asked for, and the file does not settle it"`
	Fields   []schema.Field `json:"fields"`
	Rows     int64          `json:"rows"`
	Notes    []string       `json:"notes,omitempty"`
}

// Add infers a stream from the whole of a file, and writes it into the project, which is started if need be.
func Add(ctx context.Context, dir string, request Request) (*Added, error) {
	added := &Added{Name: cmp.Or(request.Name, nameFor(request.Path))}
	loaded, _ := project.Load(dir)
	for _, stream := range loaded.Streams {
		if strings.EqualFold(stream.Name, added.Name) {
			return nil, fmt.Errorf("there is a stream named %s already (%s); choose another name with --name", stream.Name, stream.At)
		}
	}
	path, done, err := localCopy(ctx, dir, request.Path)
	if err != nil {
		return nil, err
	}
	defer done()
	inferred, err := added.infer(ctx, path, request)
	if err != nil {
		return nil, err
	}
	if added.KeyGuess != nil {
		added.Notes = append(added.Notes, added.KeyGuess.note(added.Key))
	}
	if added.Files, err = patternFor(dir, request.Path); err != nil {
		return nil, err
	}
	if request.Approve != nil {
		draft := project.NewDraft(dir)
		if err := draft.Set("streams", added.Name, added.definition(inferred)); err != nil {
			return nil, err
		}
		if err := request.Approve(draft); err != nil {
			return nil, err
		}
	}
	if _, err := os.Stat(filepath.Join(dir, project.MainFile)); errors.Is(err, fs.ErrNotExist) {
		if err := Init(dir); err != nil {
			return nil, err
		}
	}
	return added, project.Put(dir, project.MainFile, "streams", added.Name, added.definition(inferred))
}

// infer fills in the fields, the key and the notes from the whole of the file, which it reads at path.
func (a *Added) infer(ctx context.Context, path string, request Request) (*files.Inferred, error) {
	request.Options.Folder = filepath.ToSlash(filepath.Dir(request.Path))
	inferred, err := files.Infer(ctx, path, request.Options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", request.Path, err)
	}
	if len(inferred.Columns) == 0 {
		return nil, fmt.Errorf("%s has no columns; add a file that has a header or some records", request.Path)
	}
	a.Rows, a.Notes = inferred.Rows, inferred.Notes
	for _, column := range inferred.Columns {
		a.Fields = append(a.Fields, schema.Field{Name: column.Name, Type: column.Type})
	}
	if len(request.Key) > 0 {
		return inferred, a.takeKey(inferred, request.Key)
	}
	a.Key, a.KeyGuess, err = findKey(ctx, path, inferred, request.Name, inferred.Records, nameFor(request.Path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", request.Path, err)
	}
	return inferred, nil
}

var (
	extensions = regexp.MustCompile(`(?i)(\.[a-z0-9]+)?(\.gz)?$`)
	notInNames = regexp.MustCompile(`[^\pL\pN]+`)
	inPatterns = regexp.MustCompile(`[*?\[]`)
)

func nameFor(path string) string {
	base := filepath.Base(path)
	name := strings.Trim(notInNames.ReplaceAllString(base[:extensions.FindStringIndex(base)[0]], "_"), "_")
	if name == "" || unicode.IsDigit([]rune(name)[0]) {
		name = strings.TrimSuffix("data_"+name, "_")
	}
	return strings.ToLower(name)
}

// patternFor matches just that file: by a relative path if it is inside the project.
func patternFor(dir, path string) (string, error) {
	if bucket.IsURL(path) {
		return inPatterns.ReplaceAllString(path, "[$0]"), nil
	}
	root, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if path, err = filepath.Abs(path); err != nil {
		return "", err
	}
	if relative, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(relative) {
		path = relative
	}
	return inPatterns.ReplaceAllString(filepath.ToSlash(path), "[$0]"), nil
}

func (a *Added) takeKey(inferred *files.Inferred, asked []string) error {
	var names []string
	for _, column := range inferred.Columns {
		names = append(names, column.Name)
	}
	for _, name := range asked {
		name = strings.TrimSpace(name)
		i := slices.IndexFunc(inferred.Columns, func(c files.Column) bool { return strings.EqualFold(c.Source, name) })
		if i < 0 || slices.Contains(names, name) {
			i = schema.IndexOfField(names, name)
		}
		switch {
		case i >= 0:
			a.Key = append(a.Key, names[i])
		case name == project.RowKey:
			a.Key = append(a.Key, name)
		default:
			return fmt.Errorf("the key %s is not a column of the file%s; its columns are %s", name, schema.DidYouMean(name, names), strings.Join(names, ", "))
		}
	}
	if len(a.Key) == 1 && a.Key[0] != project.RowKey && inferred.Rows > 0 && !slices.Contains(inferred.KeyCandidates, a.Key[0]) {
		a.Notes = append(a.Notes, fmt.Sprintf("check the key %s: where it repeats the later row wins, and a row without it is rejected", a.Key[0]))
	}
	return nil
}

func (a *Added) definition(inferred *files.Inferred) project.Map {
	var fields project.Map
	for _, column := range inferred.Columns {
		var field any = column.Type
		source := column.Source
		if source == column.Name {
			source = ""
		}
		if source+column.Format+column.Timezone != "" {
			field = project.Map{{Key: "type", Value: column.Type}, project.Given("from", source), project.Given("format", column.Format), project.Given("timezone", column.Timezone)}
		}
		fields = append(fields, project.Item{Key: column.Name, Value: field})
	}
	definition := project.Map{{Key: "files", Value: a.Files}, {Key: "key", Value: a.Key}}
	if len(a.Key) == 1 {
		definition[1].Value = a.Key[0]
	}
	if a.Key[0] == project.RowKey { // a row's place means nothing once the file is saved again
		definition = append(definition, project.Given("write", project.Replace))
	}
	definition = append(definition, project.Given("delimiter", inferred.Delimiter), project.Given("encoding", inferred.Encoding),
		project.Given("decimal", inferred.Decimal), project.Given("sheet", inferred.Sheet), project.Given("records", inferred.Records))
	return append(definition, project.Item{Key: "fields", Value: fields})
}
