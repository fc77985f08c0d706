/* Smooths a matrix along its rows and transposes it, again and again: the all-to-all pattern of a parallel FFT.
 * Usage: transpose [rows per rank] [rounds] */
#include "work.h"
#include <stdio.h>
#include <stdlib.h>

static int size, rows;

/* A rank's rows are stored as one square tile for each rank. */
static int at(int row, int column) { return (column / rows * rows + row) * rows + column % rows; }

static void smooth(const double *from, double *to) {
  int columns = rows * size;
  for (int row = 0; row < rows; row++) {
    for (int column = 0; column < columns; column++) {
      double mean = (from[at(row, column)] + from[at(row, (column + 1) % columns)]) / 2;
      /* Turning each tile here leaves only whole tiles to exchange. */
      to[at(column % rows, column / rows * rows + row)] = mean;
    }
  }
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  rows = argc > 1 ? atoi(argv[1]) : 96;
  int rounds = argc > 2 ? atoi(argv[2]) : 10, tile = rows * rows;

  double *matrix = calloc(2 * (size_t)tile * size, sizeof(double)), mine = 0, total = 0;
  if (!matrix) MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  double *turned = matrix + tile * size;
  matrix[0] = rank + 1;
  for (int round = 0; round < rounds; round++) {
    WORK(40.0 * tile * size, smooth(matrix, turned));
    MPI_Alltoall(turned, tile, MPI_DOUBLE, matrix, tile, MPI_DOUBLE, MPI_COMM_WORLD);
  }
  for (int i = 0; i < tile * size; i++) mine += matrix[i];
  MPI_Reduce(&mine, &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("%d ranks, %d rounds: sum %.3f\n", size, rounds, total);
  free(matrix);
  return MPI_Finalize();
}
