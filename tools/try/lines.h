/* Splits text into lines of words, and words into numbers. */
#ifndef TRY_LINES_H
#define TRY_LINES_H

#include "readers.h"

enum { LINE_LENGTH = 1024, LINE_WORDS = 6 };

typedef struct {
  FILE      *file;
  Complaint *complaint;
  int64_t    number;            /* of the current line, from 1 */
  bool       at_end;            /* the file has no more */
  bool       comment;           /* the current line opens with % or #, and its words are those of the comment */
  int        count;             /* words in the line; only the first LINE_WORDS are kept */
  char      *words[LINE_WORDS]; /* into text */
  char       text[LINE_LENGTH + 1];
} Lines;

/* Moves to the next line that has words, or else sets count to 0. Accepts LF, CRLF and CR, and a byte-order mark. */
bool LinesNext(Lines *lines);
/* Word k as a finite number, in C's or Fortran's notation. */
bool LinesNumber(const Lines *lines, int k, double *value);
/* Word k as a whole number that is not negative. It is a double so that no size overflows. */
bool LinesWhole(const Lines *lines, int k, double *value);

#define LinesComplain(lines, format, ...)                                                                              \
  Complain((lines)->complaint, "line %lld: " format, (long long)(lines)->number, __VA_ARGS__)

#endif
