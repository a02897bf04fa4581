package iceberg

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	iceberggo "github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/glue"
	"github.com/apache/iceberg-go/catalog/rest"
	iceio "github.com/apache/iceberg-go/io"
	_ "github.com/apache/iceberg-go/io/gocloud/s3" // reads s3:// locations
	"github.com/apache/iceberg-go/table"
	"github.com/aws/aws-sdk-go-v2/config"
	_ "github.com/jackc/pgx/v5/stdlib" // a SQL catalog's drivers
	_ "modernc.org/sqlite"

	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/secret"
)

// load asks the catalog, once, for the table as it is now.
func (s *Source) load(ctx context.Context) (*table.Table, error) {
	settings := *s.settings
	for key, setting := range map[string]*string{
		"catalog": &settings.Catalog, "metadata": &settings.Metadata, "warehouse": &settings.Warehouse, "token": &settings.Token, "credential": &settings.Credential,
	} {
		var err error
		if *setting, err = secret.Expand(*setting); err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
	}
	loaded, err := loadTable(ctx, &settings)
	switch {
	case errors.Is(err, catalog.ErrNoSuchTable), errors.Is(err, catalog.ErrNoSuchNamespace):
		return nil, fmt.Errorf("the catalog has no table %s; check table:, which is matched in its case", settings.Table)
	case errors.Is(err, rest.ErrUnauthorized), errors.Is(err, rest.ErrForbidden), errors.Is(err, rest.ErrOAuthError):
		return nil, fmt.Errorf("the catalog refused to give the table: %w; check token: or credential: and their rights", err)
	case err != nil:
		return nil, fmt.Errorf("cannot open the Iceberg table %s: %w", cmp.Or(settings.Table, settings.Metadata), err)
	}
	return loaded, nil
}

func loadTable(ctx context.Context, s *project.IcebergSource) (*table.Table, error) {
	name, location := strings.Split(s.Table, "."), s.Metadata
	var err error
	switch scheme, _, _ := strings.Cut(s.Catalog, ":"); strings.ToLower(scheme) {
	case "":
		if !strings.Contains(location, "://") {
			location = within(s.Dir, location)
		}
	case "http", "https":
		return loadByREST(ctx, s, name)
	case "glue":
		return loadFromGlue(ctx, s, name)
	case "sqlite":
		file := url.URL{Scheme: "file", Path: within(s.Dir, strings.TrimPrefix(s.Catalog[len(scheme):], ":///")), RawQuery: "mode=ro&_pragma=busy_timeout(10000)"}
		if _, err = os.Stat(file.Path); err == nil {
			location, err = locate(ctx, "sqlite", file.String(), s)
		} else {
			err = fmt.Errorf("%w; an absolute path follows four slashes, as in sqlite:////data/catalog.db", err)
		}
	case "postgres", "postgresql":
		location, err = locate(ctx, "pgx", s.Catalog, s)
	default:
		err = errors.New("catalog: must be a REST catalog's URL, glue, sqlite:///PATH or postgres://ADDRESS")
	}
	if err != nil {
		return nil, err
	}
	return table.NewFromLocation(ctx, name, location, iceio.LoadFSFunc(storeProperties(), location), nil)
}

// within also takes sqlite:///path for an absolute path, if only that exists.
func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	if _, err := os.Stat(filepath.Join(dir, path)); err != nil {
		if _, err := os.Stat("/" + path); err == nil {
			return "/" + path
		}
	}
	return filepath.Join(dir, path)
}

// storeProperties point the library at the store that Tarn's own S3 client would use.
func storeProperties() iceberggo.Properties {
	properties := iceberggo.Properties{}
	if endpoint := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL")); endpoint != "" {
		properties[iceio.S3EndpointURL] = endpoint
		properties[iceio.S3Region] = cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), "us-east-1")
	}
	return properties
}

// restCatalogs keeps each client by its settings, so that a poll neither signs in nor asks for the configuration again.
var restCatalogs sync.Map

func loadByREST(ctx context.Context, s *project.IcebergSource, name table.Identifier) (*table.Table, error) {
	id := [...]string{s.Catalog, s.Warehouse, s.Token, s.Credential, s.Scope}
	client, known := restCatalogs.Load(id)
	if !known {
		options := []rest.Option{rest.WithOAuthToken(s.Token), rest.WithCredential(s.Credential), rest.WithScope(s.Scope),
			rest.WithWarehouseLocation(s.Warehouse), rest.WithAdditionalProps(storeProperties())}
		var err error
		if client, err = rest.NewCatalog(ctx, "rest", s.Catalog, options...); err != nil {
			return nil, err
		}
		restCatalogs.Store(id, client)
	}
	loaded, err := client.(*rest.Catalog).LoadTable(ctx, name)
	if err != nil && known && ctx.Err() == nil { // its token may have ended early
		restCatalogs.Delete(id)
		return loadByREST(ctx, s, name)
	}
	return loaded, err
}

func loadFromGlue(ctx context.Context, s *project.IcebergSource, name table.Identifier) (*table.Table, error) {
	settings, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, err
	}
	properties := glue.AwsProperties(storeProperties())
	if s.CatalogName != "" {
		properties[glue.CatalogIdKey] = s.CatalogName
	}
	client, err := glue.NewCatalog(glue.WithAwsConfig(settings), glue.WithAwsProperties(properties))
	if err != nil {
		return nil, err
	}
	return client.LoadTable(ctx, name)
}

// locate reads a SQL catalog with one query. The library's client would create and alter tables in it.
func locate(ctx context.Context, driver, address string, s *project.IcebergSource) (string, error) {
	db, err := sql.Open(driver, address)
	if err != nil {
		return "", errors.New("catalog: is not a valid address") // its text may repeat a password
	}
	defer db.Close()
	dot := strings.LastIndex(s.Table, ".")
	rows, err := db.QueryContext(ctx, "SELECT catalog_name, metadata_location FROM iceberg_tables WHERE table_namespace = $1 AND table_name = $2", s.Table[:dot], s.Table[dot+1:])
	if err != nil {
		return "", err
	}
	defer rows.Close()
	var names, locations []string
	for rows.Next() {
		var name, location string
		if err := rows.Scan(&name, &location); err != nil {
			return "", err
		}
		names, locations = append(names, name), append(locations, location)
	}
	switch at := slices.Index(names, s.CatalogName); {
	case rows.Err() != nil || len(names) == 0:
		return "", cmp.Or(rows.Err(), catalog.ErrNoSuchTable)
	case at >= 0 || s.CatalogName == "" && len(names) == 1:
		return locations[max(at, 0)], nil
	}
	return "", fmt.Errorf("set catalog_name: to %s", strings.Join(names, " or "))
}
