// Package usage prices rows in Data 360 credits, and points out work that could be saved.
package usage

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/goccy/go-yaml"
)

// CardFile is where a project keeps its own rates.
const CardFile = "rates.yaml"

//go:embed rates.yaml
var builtIn []byte

// Card is a dated list of prices.
type Card struct {
	Date    string          `yaml:"date" json:"date"`
	Source  string          `yaml:"source" json:"source"`
	Dollars float64         `yaml:"dollars_per_100k_credits" json:"dollars_per_100k_credits"`
	Rates   map[string]Rate `yaml:"per_million_rows" json:"per_million_rows"`
}

// Rate is the credits for a million rows of one kind of step.
type Rate struct {
	Batch     float64 `yaml:"batch" json:"batch"`
	Streaming float64 `yaml:"streaming" json:"streaming"`
}

// LoadCard gives the built-in rates, with those of the project's own file in their place.
func LoadCard(dir string) (*Card, error) {
	var card, own Card
	if err := yaml.Unmarshal(builtIn, &card); err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(dir, CardFile))
	if errors.Is(err, fs.ErrNotExist) {
		return &card, nil
	} else if err != nil {
		return nil, err
	}
	own = Card{Date: "undated", Source: CardFile, Dollars: card.Dollars}
	if err := yaml.UnmarshalWithOptions(text, &own, yaml.Strict()); err != nil {
		return nil, fmt.Errorf("%s: %s; correct it, or remove the file to use the built-in rates", CardFile, yaml.FormatError(err, false, false))
	}
	for kind, rate := range own.Rates {
		if _, known := card.Rates[kind]; !known || !(min(rate.Batch, rate.Streaming) >= 0) || math.IsInf(rate.Batch+rate.Streaming, 0) {
			return nil, fmt.Errorf("%s: the rate of %q is not for a kind of step, or is not a price; `tarn usage --write-rates` in a project without the file shows the form", CardFile, kind)
		}
		card.Rates[kind] = rate
	}
	own.Rates = card.Rates
	return &own, nil
}

// WriteCard puts the built-in rates in a project, to be edited. It never overwrites.
func WriteCard(dir string) error {
	file, err := os.OpenFile(filepath.Join(dir, CardFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s is there already; edit it, or remove it first", CardFile)
	} else if err != nil {
		return err
	}
	_, err = file.Write(builtIn)
	return errors.Join(err, file.Close())
}

// Credits is the price of that many rows in one kind of step.
func (c *Card) Credits(kind string, streaming bool, rows int64) float64 {
	rate := c.Rates[kind].Batch
	if streaming {
		rate = c.Rates[kind].Streaming
	}
	return math.Round(float64(rows)*rate) / 1e6
}
