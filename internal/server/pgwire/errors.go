package pgwire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/engine/pgcatalog"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/server/query"
	"github.com/tarndata/tarn/internal/server/route"
)

// SQLSTATE codes, under PostgreSQL's names for them.
const (
	warning                = "01000"
	protocolViolation      = "08P01"
	featureNotSupported    = "0A000"
	dataException          = "22000"
	characterNotInEncoding = "22021"
	invalidParameterValue  = "22023"
	invalidBinary          = "22P03"
	readOnlyTransaction    = "25006"
	noActiveTransaction    = "25P01"
	inFailedTransaction    = "25P02"
	invalidStatementName   = "26000"
	invalidAuthorization   = "28000"
	invalidPassword        = "28P01"
	invalidCursorName      = "34000"
	invalidCatalogName     = "3D000"
	insufficientPrivilege  = "42501"
	syntaxError            = "42601"
	undefinedObject        = "42704"
	duplicateCursor        = "42P03"
	duplicateStatement     = "42P05"
	insufficientResources  = "53000"
	outOfMemory            = "53200"
	tooManyConnections     = "53300"
	programLimitExceeded   = "54000"
	queryCanceled          = "57014"
	adminShutdown          = "57P01"
	internalError          = "XX000"
)

var faultCodes = map[sql.Fault]string{
	sql.BadSyntax: syntaxError, sql.NotAQuery: readOnlyTransaction, sql.UnknownObject: "42P01", sql.UnknownColumn: "42703",
	sql.UnknownFunction: "42883", sql.UnknownParameter: "42P02", sql.BadValue: "22P02", sql.DivisionByZero: "22012", sql.BadMeaning: "42000",
}

// stateError is an error as clients get it.
type stateError struct {
	code, message string
	routine       string // where PostgreSQL raises it, for the drivers that look
	position      int    // in characters from 1, or 0 for none
	fatal         bool   // it ends the session
}

func (e *stateError) Error() string { return e.message }

func failure(code, format string, args ...any) *stateError {
	return &stateError{code: code, message: fmt.Sprintf(format, args...)}
}

func fatal(code, format string, args ...any) *stateError {
	err := failure(code, format, args...)
	err.fatal = true
	return err
}

// source is a statement, and what came before it in its message.
type source struct{ before, text string }

// locate gives an error in the statement its position in the message.
func (s source) locate(err error) error {
	placed, ok := errors.AsType[*sql.Error](err)
	if !ok {
		return err
	}
	position := utf8.RuneCountInString(s.before) + utf8.RuneCountInString(s.text[:min(int(placed.Offset), len(s.text))]) + 1
	if errors.Is(placed.Cause, pipeline.ErrForbidden) {
		return &stateError{code: insufficientPrivilege, message: placed.Message, position: position}
	}
	return &stateError{code: faultCodes[placed.Fault], message: placed.Message, position: position}
}

func stateOf(err error) *stateError {
	if stated, ok := errors.AsType[*stateError](err); ok {
		return stated
	}
	code := internalError
	_, ofValue := errors.AsType[*engine.ValueError](err)
	ofCatalog, isOfCatalog := errors.AsType[*pgcatalog.Error](err)
	switch status := route.StatusOf(err); {
	case ofValue:
		code = dataException
	case isOfCatalog:
		code = ofCatalog.Code
	case errors.Is(err, engine.ErrOutOfMemory):
		code = outOfMemory
	case errors.Is(err, query.ErrStopped), errors.Is(err, context.Canceled), status == http.StatusUnprocessableEntity:
		code = queryCanceled
	case status == http.StatusTooManyRequests:
		code = insufficientResources
	case status == http.StatusForbidden, errors.Is(err, pipeline.ErrForbidden):
		code = insufficientPrivilege
	}
	return failure(code, "%v", err)
}

func (e *stateError) response(severity string) *pgproto3.ErrorResponse {
	message := strings.ToValidUTF8(strings.ReplaceAll(e.message, "\x00", "\uFFFD"), "\uFFFD") // a zero would end the field
	return &pgproto3.ErrorResponse{Severity: severity, SeverityUnlocalized: severity, Code: cmp.Or(e.code, internalError), Message: message, Position: int32(e.position), Routine: e.routine}
}
