#ifndef FUZZ_READERS_H
#define FUZZ_READERS_H

#include <readers.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#endif
