#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

// tarnText is where a text goes.
typedef struct {
	void *vector;
	uint64_t row, length;
} tarnText;

// tarnTexts are what Go leaves for C to store. Their bytes follow one another.
typedef struct {
	tarnText *places;
	char *bytes;
	uint64_t count;
} tarnTexts;

void tarnStore(tarnTexts given);
void tarnCall(void *call, void *input, void *output);
void tarnReadSet(void *call, void *output);
