package spark

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndata/tarn/internal/engine/spark/connect"
)

// ownError starts the messages that Tarn's own expressions raise inside Spark.
const ownError = "tarn: "

const (
	sharingAdvice = "the driver and every worker must read and write the warehouse under the same path as Tarn"
	dateOverflow  = "overflow: a date is out of range; check the values that go into it"
	overflow      = "overflow: the result has more digits than its type holds; " +
		"CAST an integer to number, ROUND a number to fewer decimals, or CAST to float for an inexact result"
)

// diagnose rewords Spark's failure, and leaves out the SQL that it quotes.
func diagnose(err error, query statement) error {
	var failure *connect.JobError
	if !errors.As(err, &failure) {
		return err
	}
	text := failure.Error()
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
	}
	if _, reason, own := strings.Cut(text, "[USER_RAISED_EXCEPTION] "+ownError); own {
		reason, _, _ = strings.Cut(reason, " SQLSTATE: P0001")
		return errors.New(strings.NewReplacer("\n", `\n`, "\r", `\r`, "\x1b", `\e`).Replace(reason))
	}
	cause, _, _ := strings.Cut(failure.Messages[len(failure.Messages)-1], "\n")
	switch {
	case has("[DATETIME_OVERFLOW"):
		return errors.New(query.placeIn(text) + dateOverflow)
	case has("_OVERFLOW", "[NUMERIC_VALUE_OUT_OF_RANGE", "[NUMERIC_OUT_OF_SUPPORTED_RANGE", "long overflow", "integer overflow"):
		return errors.New(query.placeIn(text) + overflow)
	case has("S3AFileSystem not found", "No FileSystem for scheme"):
		return errors.New("the Spark cluster cannot read S3; add hadoop-aws and its credentials to it, or remove `engine: spark`")
	case has("[PATH_NOT_FOUND]", "FILE_NOT_EXIST]", "Mkdirs failed", "Permission denied"):
		return fmt.Errorf("on Spark: %.500s; %s", cause, sharingAdvice)
	case has("[FAILED_READ_FILE"):
		file := regexp.MustCompile(`reading file (\S+)\.`).FindStringSubmatch(text)
		return fmt.Errorf("on Spark: cannot read %s: %.500s; `tarn verify` says whether the file is damaged", append(file, "", "a file")[1], cause)
	}
	return fmt.Errorf("on Spark: %.500s; the cluster's log has more", cause)
}

// placeIn names the field whose expression a message points at, with a colon after it.
func (s statement) placeIn(message string) string {
	at := regexp.MustCompile(`== SQL[^\n(]*\(line (\d+),`).FindStringSubmatch(message)
	if at == nil {
		return ""
	}
	lines := strings.Split(s.SQL, "\n")
	number, _ := strconv.Atoi(at[1])
	var place int
	if _, err := fmt.Sscanf(lines[max(1, min(number, len(lines)))-1], placeMark, &place); err != nil {
		return ""
	}
	return s.places[place]
}
