// DuckDB throws when a text does not fit its memory limit. An exception that meets a frame of Go's ends the process,
// so DuckDB calls these functions, which store the texts after Go has returned.

#include "_cgo_export.h"
#include "texts.h"

void duckdb_unsafe_vector_assign_string_element_len(void *vector, uint64_t row, const char *text, uint64_t length);

static void release(tarnTexts *texts) {
	free(texts->places);
	free(texts->bytes);
}

void tarnStore(tarnTexts given) {
	tarnTexts texts __attribute__((cleanup(release))) = given;
	const char *next = texts.bytes;
	for (uint64_t i = 0; i < texts.count; i++) {
		tarnText place = texts.places[i];
		duckdb_unsafe_vector_assign_string_element_len(place.vector, place.row, next, place.length);
		next += place.length;
	}
}

void tarnCall(void *call, void *input, void *output) {
	int row = 0;
	for (bool more = true; more;) {
		tarnTexts texts = {0};
		more = tarnCallGo(call, input, output, &row, &texts);
		tarnStore(texts);
	}
}

void tarnReadSet(void *call, void *output) { tarnStore(tarnReadSetGo(call, output)); }
