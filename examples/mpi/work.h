/*
 * Under SimGrid, the examples state their work in flops and skip the arithmetic, so that a trace is nearly the
 * same on every machine. A program of your own needs nothing like this: SimGrid times it as it runs.
 */
#include <mpi.h>

#ifdef SMPI_H
#define WORK(flops, arithmetic) (smpi_execute_flops(flops), (void)(0 && ((arithmetic), 0)))
#else
#define WORK(flops, arithmetic) (arithmetic)
#endif
