package pipeline

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/secret"
	"github.com/tarndata/tarn/internal/storage/bucket"
)

// lakeOptions says where a project's settings put its lake. The error is a DefinitionError.
func lakeOptions(p *project.Project) (options lake.Options, err error) {
	options = lake.Options{Root: filepath.Join(p.Dir, project.StateDir), CacheBytes: int64(p.Lake.Cache), Lease: p.Lake.Lease}
	if options.Warehouse, err = warehouseOf(p, options.Root); err != nil {
		return options, DefinitionError{project.Faultf(p.Lake.Warehouse.At, "warehouse: %v", err)}
	}
	if options.Catalog, err = secret.Expand(p.Lake.Catalog.Value); err != nil {
		return options, DefinitionError{project.Faultf(p.Lake.Catalog.At, "catalog: %v", err)}
	}
	if filepath.Clean(options.Catalog) == project.StateDir {
		options.Catalog = ""
	}
	return options, nil
}

// warehouseOf is empty for the default.
func warehouseOf(p *project.Project, root string) (string, error) {
	setting, err := secret.Expand(strings.TrimSpace(p.Lake.Warehouse.Value))
	switch {
	case err != nil || setting == "":
		return "", err
	case bucket.IsURL(setting):
		_, _, err := bucket.OpenFolder(setting)
		return setting, err
	case strings.Contains(setting, ":/") && !filepath.IsAbs(setting):
		return "", errors.New("give a folder, or s3://bucket/folder; for a store other than S3 itself, also set AWS_ENDPOINT_URL")
	case filepath.Clean(p.Path(setting)) == root:
		return "", nil
	}
	return filepath.Clean(p.Path(setting)), nil
}

// movedLake refuses an edit that would put an open lake somewhere else.
func (p *Pipeline) movedLake(edited *project.Project) []project.Problem {
	if p.IsBranch() {
		return nil
	}
	options, err := lakeOptions(edited)
	if faults, ok := errors.AsType[DefinitionError](err); ok {
		return faults
	}
	if edited.Incomplete || p.scratch || options.Warehouse == p.place.Warehouse && options.Catalog == p.place.Catalog {
		return nil
	}
	return []project.Problem{project.Faultf(edited.Lake.At, "the lake's warehouse or catalog has changed since it was opened; change it back, or restart")}
}
