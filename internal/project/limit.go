package project

import (
	"fmt"
	"strconv"
	"strings"
)

// Limit is a number of rows, written as a count such as 500 or as a share such as 20%.
type Limit string

// ParseLimit checks a limit's text.
func ParseLimit(text string) (Limit, error) {
	limit := Limit(strings.NewReplacer("_", "", " ", "").Replace(text))
	var valid bool
	if share, isShare := strings.CutSuffix(string(limit), "%"); isShare {
		percent, err := strconv.ParseFloat(share, 64)
		valid = err == nil && percent >= 0 && percent <= 100
	} else {
		_, err := strconv.ParseUint(string(limit), 10, 63)
		valid = err == nil
	}
	if !valid {
		return "", fmt.Errorf("%q is not a number of rows such as 500, or a share from 0%% to 100%%", text)
	}
	return limit, nil
}

// Allows reports whether that many rows out of a total are within the limit.
func (l Limit) Allows(rows, total int64) bool {
	text, isShare := strings.CutSuffix(string(l), "%")
	amount, _ := strconv.ParseFloat(text, 64) // ParseLimit has checked it
	if isShare {
		return float64(rows)*100 <= amount*float64(total)
	}
	return float64(rows) <= amount
}
