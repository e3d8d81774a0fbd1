/* The processor time that Linux's control groups allow this process. */
#include "team.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PATH = 4096 };
static _Atomic double latest; /* 0 until the first reading */

/* The cores' worth of time that one folder allows, from version 2's file or version 1's pair. */
static double folder_quota(const char *folder)
{
  static const char *const files[] = {"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"};
  double                   numbers[2];
  int                      count = 0;
  for (size_t k = 0; k < sizeof(files) / sizeof(*files); k++) {
    char path[PATH + 32], word[32];
    (void)snprintf(path, sizeof(path), "%s/%s", folder, files[k]);
    FILE *file = fopen(path, "r");
    if (!file) continue;
    while (count < 2 && fscanf(file, "%31s", word) == 1) numbers[count++] = strtod(word, NULL);
    (void)fclose(file);
  }
  return count == 2 && numbers[0] > 0 && numbers[1] > 0 ? numbers[0] / numbers[1] : INFINITY;
}

/* The tightest quota of the process's groups and their ancestors. */
static double least_quota(const char *root)
{
  char   line[PATH / 4], folder[PATH];
  double least = INFINITY;
  (void)snprintf(folder, sizeof(folder), "%s/proc/self/cgroup", root);
  FILE *file = fopen(folder, "r");
  if (!file) return least;
  while (fgets(line, sizeof(line), file)) {
    char *controllers = strchr(line, ':'), *path = controllers ? strchr(++controllers, ':') : NULL;
    if (!path) continue;
    *path++                   = '\0';
    path[strcspn(path, "\n")] = '\0';
    if (*controllers && !strstr(controllers, "cpu")) continue;
    for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
      *end = '\0';
      (void)snprintf(folder, sizeof(folder), "%s/sys/fs/cgroup/%s%s", root, controllers, path);
      least = fmin(least, folder_quota(folder));
    }
  }
  (void)fclose(file);
  return least;
}

double kk_read_cpu_quota(const char *root)
{
  const double quota = least_quota(root ? root : "");
  latest             = quota;
  return quota;
}

double kk_cpu_quota(void)
{
  const double known = latest;
  return known > 0 ? known : kk_read_cpu_quota(NULL);
}
