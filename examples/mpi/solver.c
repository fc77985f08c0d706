/* Conjugate gradients for a tridiagonal system, in two variants. "classic" needs two global reductions in each
 * iteration; "fused" (Chronopoulos and Gear's) does a little more arithmetic and needs one.
 * Usage: solver classic|fused [unknowns per rank] [iterations] */
#include "work.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, size, n;

/* Vectors run from 1 to n, with the neighbours' nearest values at 0 and n + 1. */
static double *vector(void) {
  double *values = calloc(n + 2, sizeof(double));
  if (!values) MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  return values;
}

static void multiply_locally(const double *x, double *y) {
  for (int i = 1; i <= n; i++) y[i] = 2.5 * x[i] - x[i - 1] - x[i + 1];
}

static void multiply(double *x, double *y) {
  MPI_Request requests[4];
  int below = rank > 0 ? rank - 1 : MPI_PROC_NULL, above = rank + 1 < size ? rank + 1 : MPI_PROC_NULL, count = 0;
  if (below != MPI_PROC_NULL) {
    MPI_Irecv(&x[0], 1, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[count++]);
    MPI_Isend(&x[1], 1, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[count++]);
  }
  if (above != MPI_PROC_NULL) {
    MPI_Irecv(&x[n + 1], 1, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[count++]);
    MPI_Isend(&x[n], 1, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[count++]);
  }
  MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
  WORK(3.0 * n, multiply_locally(x, y));
}

static void dot_locally(const double *x, const double *y, double *sum) {
  *sum = 0;
  for (int i = 1; i <= n; i++) *sum += x[i] * y[i];
}

static double dot(const double *x, const double *y) {
  double mine = 1, all;
  WORK(2.0 * n, dot_locally(x, y, &mine));
  MPI_Allreduce(&mine, &all, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return all;
}

static void combine_locally(double *y, double b, double a, const double *x) {
  for (int i = 1; i <= n; i++) y[i] = b * y[i] + a * x[i];
}

/* y = b y + a x */
static void combine(double *y, double b, double a, const double *x) { WORK(2.0 * n, combine_locally(y, b, a, x)); }

static void classic(double *x, double *r, int iterations) {
  double *p = vector(), *q = vector(), previous = 1;
  for (int i = 0; i < iterations; i++) {
    double norm = dot(r, r);
    combine(p, norm / previous, 1, r);
    multiply(p, q);
    double step = norm / dot(p, q);
    combine(x, 1, step, p);
    combine(r, 1, -step, q);
    previous = norm;
  }
  free(p);
  free(q);
}

static void fused(double *x, double *r, int iterations) {
  double *p = vector(), *q = vector(), *w = vector(), previous = 1, step = 1;
  for (int i = 0; i < iterations; i++) {
    double mine[2] = {1, 3}, all[2];
    multiply(r, w);
    WORK(2.0 * n, dot_locally(r, r, &mine[0]));
    WORK(2.0 * n, dot_locally(r, w, &mine[1]));
    MPI_Allreduce(mine, all, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    double ratio = i > 0 ? all[0] / previous : 0;
    step = all[0] / (all[1] - ratio * all[0] / step);
    combine(p, ratio, 1, r);
    combine(q, ratio, 1, w);
    combine(x, 1, step, p);
    combine(r, 1, -step, q);
    previous = all[0];
  }
  free(p);
  free(q);
  free(w);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const char *variant = argc > 1 ? argv[1] : "classic";
  n = argc > 2 ? atoi(argv[2]) : 20000;
  int iterations = argc > 3 ? atoi(argv[3]) : 30;

  double *x = vector(), *r = vector();
  for (int i = 1; i <= n; i++) r[i] = 1;
  (strcmp(variant, "fused") == 0 ? fused : classic)(x, r, iterations);
  double residual = dot(r, r);
  if (rank == 0) printf("%s, %d iterations: squared residual %.3e\n", variant, iterations, residual);
  free(x);
  free(r);
  return MPI_Finalize();
}
