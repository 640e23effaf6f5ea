// Says where it runs, after a sum over every rank. Then, by its argument:
//   hold    waits for ever
//   spin    first uses a second of cpu time, on the last rank only
//   abort   the last rank aborts with code 7, while the others wait for ever; a second argument names a FIFO
//   desert  the last rank exits with code 9, likewise
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// Returns on the last rank only, once no other is inside MPI, which could notice its end and abort with another code.
static void stop_the_others(int rank, int size, const char* fifo) {
  const int fd = open(fifo, O_RDWR);
  char byte = 0;
  if (rank != size - 1) {
    write(fd, &byte, 1);
    for (;;) {
      pause();
    }
  }
  for (int other = 1; other < size; ++other) {
    read(fd, &byte, 1);
  }
}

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
  if (strcmp(then, "abort") == 0) {
    stop_the_others(rank, size, argv[2]);
    MPI_Abort(MPI_COMM_WORLD, 7);
  }
  if (strcmp(then, "desert") == 0) {
    stop_the_others(rank, size, argv[2]);
    _exit(9);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return 0;
}
