/* Splits text into lines of words, and words into numbers. */
#include "lines.h"
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

bool Complain(Complaint *complaint, const char *format, ...)
{
  va_list arguments;

  va_start(arguments, format);
  vsnprintf(complaint->text, sizeof complaint->text, format, arguments);
  va_end(arguments);
  /* Quoted words come from the file, and must not steer the terminal. */
  for (char *c = complaint->text; *c; c++)
    if (iscntrl((unsigned char)*c)) *c = '?';
  return false;
}

/* Reads one line into text. Only a comment may run past the buffer, which drops its tail. */
static bool ReadLine(Lines *lines)
{
  size_t length = 0;
  int    c;

  lines->number++;
  while ((c = getc_unlocked(lines->file)) != EOF && c != '\n' && c != '\r') {
    if (c == 0) return LinesComplain(lines, "%s", "this is not plain text. Save the file as ASCII or UTF-8.");
    if (length < LINE_LENGTH) lines->text[length++] = (char)c;
    else if (!isspace(c) && !memchr(lines->text, '%', length) && !memchr(lines->text, '#', length))
      return LinesComplain(lines, "the line is longer than %d characters.", LINE_LENGTH);
  }
  if (c == '\r' && (c = getc_unlocked(lines->file)) != '\n') ungetc(c, lines->file);
  if (c == EOF && ferror(lines->file)) return LinesComplain(lines, "%s.", strerror(errno));
  lines->text[length] = 0;
  lines->at_end       = c == EOF;
  return true;
}

static void Split(Lines *lines)
{
  char *c = lines->text;

  /* A byte-order mark, and the no-break spaces of text copied from a web page. */
  if (!strncmp(c, "\xEF\xBB\xBF", 3)) c += 3;
  for (char *space = c; (space = strstr(space, "\xC2\xA0"));) space[0] = space[1] = ' ';
  while (isspace((unsigned char)*c)) c++;
  lines->comment = *c == '%' || *c == '#';
  while (*c == '%' || *c == '#') c++;
  for (lines->count = 0;; lines->count++) {
    while (isspace((unsigned char)*c) || *c == '\x1A') *c++ = 0;
    if (!*c || *c == '%' || *c == '#') break;
    if (lines->count < LINE_WORDS) lines->words[lines->count] = c;
    while (*c && !isspace((unsigned char)*c) && *c != '%' && *c != '#' && *c != '\x1A') c++;
  }
  *c = 0;
}

bool LinesNext(Lines *lines)
{
  const int64_t last = lines->number;

  lines->count = 0;
  while (!lines->count && !lines->at_end) {
    if (!ReadLine(lines)) return false;
    Split(lines);
  }
  if (!lines->count) {
    lines->number  = last ? last : 1;
    lines->comment = false;
  }
  return true;
}

bool LinesNumber(const Lines *lines, int k, double *value)
{
  const char *word = lines->words[k];
  char        plain[2 * LINE_LENGTH + 1], *end = plain;

  /* Fortran writes 1.5D+03, and drops the letter from an exponent of three digits: 1.5-103. */
  for (const char *c = word; *c; c++) {
    if ((*c == '+' || *c == '-') && c > word && isdigit((unsigned char)c[-1]) && strspn(c + 1, "0123456789") == 3)
      *end++ = 'e';
    *end++ = *c == 'd' || *c == 'D' ? 'e' : *c == 'x' || *c == 'X' ? '?' : *c;
  }
  *end   = 0;
  *value = strtod(plain, &end);
  if (*end)
    return LinesComplain(lines, "'%.40s' is not a number.%s", word,
                         strpbrk(word, ",;") ? " Put spaces between numbers, and write decimals with a point." : "");
  if (!isfinite(*value)) return LinesComplain(lines, "'%.40s' is not a finite number.", word);
  return true;
}

bool LinesWhole(const Lines *lines, int k, double *value)
{
  const char *c     = lines->words[k];
  int64_t     whole = 0;

  for (int digits = 0; digits < 15 && isdigit((unsigned char)*c); digits++) whole = 10 * whole + (*c++ - '0');
  *value = (double)whole;
  if (!*c) return true;
  if (!LinesNumber(lines, k, value)) return false;
  if (*value < 0 || *value != floor(*value))
    return LinesComplain(lines, "'%.40s' stands where an index or a size should.", lines->words[k]);
  return true;
}
