// Says where it runs, after a sum over every rank. Then, by its argument:
//   hold    waits for ever
//   spin    first uses a second of cpu time, on the last rank only
//   abort   the last rank aborts with code 7, while the others wait for it
//   desert  the last rank exits with code 9, likewise
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  int sum = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("rank=%d size=%d sum=%d node=%s pid=%d\n", rank, size, sum, getenv("ALLOT_NODE"), getpid());
  fflush(stdout);

  const char* then = argc > 1 ? argv[1] : "";
  const int last = rank == size - 1;
  while (strcmp(then, "hold") == 0) {
    pause();
  }
  while (last && strcmp(then, "spin") == 0 && clock() < CLOCKS_PER_SEC) {
  }
  if (last && strcmp(then, "abort") == 0) {
    MPI_Abort(MPI_COMM_WORLD, 7);
  }
  if (last && strcmp(then, "desert") == 0) {
    _exit(9);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return 0;
}
