/* The order in which the rows of a strict triangle are swept or factored, and the planners that choose it. */
#ifndef KK_SCHEDULE_H
#define KK_SCHEDULE_H

#include "half.h"

/* A row is long if it has this many times the entries of the average one. On a GPU many warps then work on it. Where
   all rows are alike, one warp for each keeps the device busy with less waiting. */
enum { KK_LONG_ROW_RATIO = 8 };

/* The entries of a long row that one warp of a GPU multiplies for it: count of them, from the row's first-th on. */
typedef struct {
  kk_int position, first, count;
} kk_share;

/* The entries of a long row of the factors that one warp of a GPU computes. They do not need each other. */
typedef struct {
  kk_int position;     /* of the row, in L */
  kk_int first, count; /* in the list of columns */
  kk_int multipliers;  /* the entries of L in the long rows before */
} kk_entry_task;

/* The order in which a GPU factors. Arrays are owned, and in the context's memory. */
typedef struct {
  int      lanes;    /* for each ordinary row */
  kk_int   capacity; /* the entries of such a row that shared memory holds */
  int64_t  spilled;  /* the entries of the ordinary rows that have more */
  int64_t  slots;
  int32_t *slot; /* slots, by level: a position in L, or -1 for none, or -2 minus the number of an entry task */

  /* These are zero without long rows. */
  kk_int         tasks, columns, multipliers;
  kk_entry_task *task;   /* tasks */
  kk_int        *column; /* columns */

  /* U by columns. These are zero also if L has that pattern. */
  kk_int  aboves;
  kk_int *above_start; /* rows + 1 */
  kk_int *above;       /* aboves: ascending rows */
} kk_elimination_order;

/* Rows are stored at positions 0 to rows - 1, each after the rows that it needs. A task is a range of positions, and a
   piece is a range of tasks that one thread, or one CUDA block, runs in order. So a piece waits for earlier pieces only.
   All arrays are owned, and in the context's memory. A schedule without tasks runs on one thread. */
typedef struct {
  kk_int  pieces, tasks;
  kk_int *row;         /* rows: the row at each position; NULL for substitution order */
  kk_int *piece_start; /* pieces + 1: first tasks */
  kk_int *task_start;  /* tasks + 1: first positions */
  kk_int *progress;    /* counters that a sweep resets and uses */

  /* On a CPU, piece s belongs to line s % lines. */
  int     lines;
  kk_int *needs; /* tasks x lines: every task before this number on that line must be done first */

  /* On a GPU, a task is one warp's rows, all of one level. A piece is a tile of consecutive rows, or else it has no
     tasks, and a share for each warp. The shares of a long row cover its entries in earlier tiles. */
  kk_int    tile;         /* the most rows in a tile; 0 on a CPU */
  double    microseconds; /* that a solve is expected to take */
  uint32_t *shape;        /* tasks: a byte for each kk_shape_part */
  kk_int    shares;
  kk_share *share;       /* shares; this and the next two are NULL without long rows */
  kk_int   *piece_share; /* pieces + 1: the first share that each piece computes */
  kk_int   *task_share;  /* tasks + 1: the first share that each task adds up */

  kk_elimination_order elimination; /* only for a factorization's L on a GPU */
} kk_schedule;

enum {
  KK_PROGRESS_STRIDE = 128 / sizeof(kk_int), /* between the counters of two lines */
  KK_LINE_LIMIT      = 128,                  /* more threads than this gain nothing in a sweep */
  KK_MOST_FELLOWS    = 4,                    /* rows that a CPU sweeps together */
  KK_WARP_LANES      = 32,
  KK_LANE_ENTRIES    = 4, /* that a GPU lane holds at a time */
  KK_LEVEL_PADDING   = 4, /* a level, and an entry task, take a multiple of this many slots */
  KK_TILE_WARPS      = 16 /* as many as a GPU block has barriers */
};

/* A tile's tasks form stages, each within one level, which run one after the other. */
typedef enum {
  KK_SHAPE_LOG_LANES,    /* log2 of the lanes for a row */
  KK_SHAPE_BARRIER,      /* the stage's number, modulo KK_TILE_WARPS */
  KK_SHAPE_WARPS_BEFORE, /* the tasks of this stage and the one before */
  KK_SHAPE_WARPS_AFTER   /* the tasks of this stage and the next; 0 for the last stage */
} kk_shape_part;

KK_INLINE int kk_shape_field(uint32_t shape, kk_shape_part part)
{
  return (int)(shape >> 8 * part & 0xff);
}

KK_INTERN kk_status kk_plan_pipeline(kk_context *ctx, int count, const kk_half halves[], bool factor,
                                     kk_schedule schedules[]);
/* For a GPU whose blocks have shared memory for that many scalars. */
KK_INTERN kk_status kk_plan_wavefront(kk_context *ctx, kk_int tile_limit, int count, const kk_half halves[],
                                      bool factor, kk_schedule schedules[]);
/* Completes the schedule of L with the order of elimination. It takes the host context, and the levels of L's rows. */
KK_INTERN kk_status kk_plan_elimination(kk_context *ctx, const kk_half halves[2], const kk_int *level, kk_int levels,
                                        kk_schedule *s);
KK_INTERN void      kk_schedule_free(kk_context *ctx, kk_schedule *schedule);

#endif
