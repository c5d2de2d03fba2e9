/* Minimises a cost of the caller's over a discrete space: ask for points, and tell their costs.
 * docs/search.md is the guide. It needs no device, and follows the rules of gemmsmith.h.
 *
 * A point is an array with a double for each dimension: its value, or the index of its label. */
#ifndef GEMMSMITH_SEARCH_H
#define GEMMSMITH_SEARCH_H

#include "gemmsmith/gemmsmith.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gemmsmith_search gemmsmith_search;

enum { GEMMSMITH_SEARCH_MAX_ASK = 65536 /* points at once */ };

/* A choice among `labels`; or ordered numbers: the rising `values`, or else low, low + step and so
 * on as far as high. */
typedef struct gemmsmith_search_dimension {
  size_t struct_size;
  const char* name;
  const char* const* labels;
  const double* values;
  size_t count; /* of labels or values */
  double low, high, step;
  int32_t structural; /* 1: a change makes another design, of which evolution keeps several alive */
  int32_t reserved;   /* zero */
} gemmsmith_search_dimension;

/* Positive if the point is allowed, and zero if not. A negative answer fails the call that asked.
 * It is called often, must always answer alike, and must not call the search. */
typedef int32_t (*gemmsmith_search_constraint)(const double* point, void* user);

typedef struct gemmsmith_search_options {
  size_t struct_size;
  const char* strategy;    /* NULL: "auto" */
  const char* acquisition; /* NULL: the default */
  uint64_t seed;
  size_t evaluations; /* that the caller means to make, which schedules follow */
  gemmsmith_search_constraint constraint; /* NULL: every combination is allowed */
  void* constraint_user;
  const double* starts; /* points to propose first, one after another */
  size_t start_count;
} gemmsmith_search_options;

/* The library makes it. A figure that is not known is NaN. */
typedef struct gemmsmith_search_result {
  size_t struct_size;
  size_t evaluations;
  const double* points;      /* of each evaluation, in the order told */
  const double* costs;       /* NaN for a failure */
  const double* convergence; /* the least cost after each evaluation */
  const double* best;        /* the point; NULL if all have failed */
  double best_cost;
  double interval_low, interval_high; /* 95%, for the best point's cost without noise */
  double regret;                      /* the best cost less the optimum */
  double exploring_share;
  double seconds;
  const char* json;
} gemmsmith_search_result;

/* Copies what it is given, but for `constraint_user`. Null options are the defaults. */
GEMMSMITH_API gemmsmith_status gemmsmith_search_create(const gemmsmith_search_dimension* dimensions,
                                                       size_t count,
                                                       const gemmsmith_search_options* options,
                                                       gemmsmith_search** search);
GEMMSMITH_API void gemmsmith_search_destroy(gemmsmith_search* search);

/* Writes up to `count` points that were never proposed or told, one after another, and their number
 * to `written`: zero once there are no more. */
GEMMSMITH_API gemmsmith_status gemmsmith_search_ask(gemmsmith_search* search, size_t count,
                                                    double* points, size_t* written);

/* In any order, and for any allowed point, even again. A cost of NaN or Inf is a failure. */
GEMMSMITH_API gemmsmith_status gemmsmith_search_tell(gemmsmith_search* search, const double* point,
                                                     double cost);

/* The result so far, which may outlive the search. `optimum` is the least cost in the space, or
 * NULL if that is not known. */
GEMMSMITH_API gemmsmith_status gemmsmith_search_result_create(
    gemmsmith_search* search, const double* optimum, const gemmsmith_search_result** result);
GEMMSMITH_API void gemmsmith_search_result_destroy(const gemmsmith_search_result* result);

static inline gemmsmith_search_dimension gemmsmith_search_range(const char* name, double low,
                                                                double high, double step) {
  gemmsmith_search_dimension dimension;
  memset(&dimension, 0, sizeof dimension);
  dimension.struct_size = sizeof dimension;
  dimension.name = name;
  dimension.low = low;
  dimension.high = high;
  dimension.step = step;
  return dimension;
}

static inline gemmsmith_search_dimension
gemmsmith_search_values(const char* name, const double* values, size_t count) {
  gemmsmith_search_dimension dimension = gemmsmith_search_range(name, 0, 0, 0);
  dimension.values = values;
  dimension.count = count;
  return dimension;
}

static inline gemmsmith_search_dimension
gemmsmith_search_choice(const char* name, const char* const* labels, size_t count) {
  gemmsmith_search_dimension dimension = gemmsmith_search_values(name, NULL, count);
  dimension.labels = labels;
  return dimension;
}

static inline gemmsmith_search_options gemmsmith_default_search_options(void) {
  gemmsmith_search_options options;
  memset(&options, 0, sizeof options);
  options.struct_size = sizeof options;
  options.seed = 1;
  options.evaluations = 100;
  return options;
}

#ifdef __cplusplus
}
#endif

#endif
