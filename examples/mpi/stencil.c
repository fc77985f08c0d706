/* Heat flow in a cube by Jacobi sweeps, with the cube cut into one block per rank.
 * Usage: stencil [cells along each side of a block] [sweeps] */
#include "work.h"
#include <stdio.h>
#include <stdlib.h>

enum { AXES = 3, FACES = 6, FLOPS_PER_CELL = 8 };
static int side;

/* Blocks have a layer of halo cells all round. `depth` runs along `axis`. */
static int cell(int axis, int depth, int row, int column) {
  int at[AXES];
  at[axis] = depth;
  at[(axis + 1) % AXES] = row;
  at[(axis + 2) % AXES] = column;
  return (at[0] * (side + 2) + at[1]) * (side + 2) + at[2];
}

static void pack(const double *block, int face, double *layer) {
  for (int i = 0; i < side * side; i++) layer[i] = block[cell(face / 2, face % 2 ? side : 1, i / side + 1, i % side + 1)];
}

static void unpack(double *block, int face, const double *layer) {
  for (int i = 0; i < side * side; i++) block[cell(face / 2, face % 2 ? side + 1 : 0, i / side + 1, i % side + 1)] = layer[i];
}

static void exchange_halos(double *block, const int *neighbours, double *out, double *in) {
  MPI_Request requests[2 * FACES];
  int count = 0, area = side * side;
  for (int face = 0; face < FACES; face++) {
    if (neighbours[face] == MPI_PROC_NULL) continue;
    WORK(area, pack(block, face, out + face * area));
    MPI_Irecv(in + face * area, area, MPI_DOUBLE, neighbours[face], face ^ 1, MPI_COMM_WORLD, &requests[count++]);
    MPI_Isend(out + face * area, area, MPI_DOUBLE, neighbours[face], face, MPI_COMM_WORLD, &requests[count++]);
  }
  MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
  for (int face = 0; face < FACES; face++) {
    if (neighbours[face] != MPI_PROC_NULL) WORK(area, unpack(block, face, in + face * area));
  }
}

/* Every cell gains one unit of heat, and the cube's surface is held at zero. */
static void sweep(const double *from, double *to, double *heat) {
  int row = side + 2, plane = row * row;
  *heat = 0;
  for (int i = 0; i < side * side * side; i++) {
    int c = cell(0, i / (side * side) + 1, i / side % side + 1, i % side + 1);
    to[c] = 1 + (from[c - 1] + from[c + 1] + from[c - row] + from[c + row] + from[c - plane] + from[c + plane]) / 6;
    *heat += to[c];
  }
}

int main(int argc, char **argv) {
  int rank, size, blocks[AXES] = {0}, neighbours[FACES];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  side = argc > 1 ? atoi(argv[1]) : 32;
  int sweeps = argc > 2 ? atoi(argv[2]) : 20;

  MPI_Dims_create(size, AXES, blocks);
  for (int axis = AXES - 1, stride = 1; axis >= 0; stride *= blocks[axis--]) {
    int position = rank / stride % blocks[axis];
    neighbours[2 * axis] = position > 0 ? rank - stride : MPI_PROC_NULL;
    neighbours[2 * axis + 1] = position + 1 < blocks[axis] ? rank + stride : MPI_PROC_NULL;
  }

  size_t cells = (size_t)(side + 2) * (side + 2) * (side + 2), halo = (size_t)FACES * side * side;
  double *memory = calloc(2 * cells + 2 * halo, sizeof(double)), heat = 0, total = 0;
  if (!memory) MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  for (int i = 0; i < sweeps; i++) {
    double *from = memory + i % 2 * cells, *to = memory + (i + 1) % 2 * cells;
    exchange_halos(from, neighbours, memory + 2 * cells, memory + 2 * cells + halo);
    WORK((double)FLOPS_PER_CELL * side * side * side, sweep(from, to, &heat));
    MPI_Allreduce(&heat, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  }
  if (rank == 0) printf("%d ranks, %d sweeps: total heat %.3f\n", size, sweeps, total);
  free(memory);
  return MPI_Finalize();
}
