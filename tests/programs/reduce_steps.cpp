// reduce_steps MICROSECONDS: every rank computes for so long and joins an all-reduce, over and over. Rank 0
// prints, in nanoseconds, the step that a quarter of the batches beat.

#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <string>

#include "clocks.hpp"

int main(int count, char** words) {
  constexpr int steps_in_batch = 6;
  if (count != 2) return 2;
  const std::int64_t time = std::stol(words[1]) * microsecond;
  const Work work;
  MPI_Init(&count, &words);

  std::array<double, 32> batches{};
  for (double& batch : batches) {
    const double start = MPI_Wtime();
    for (int step = 0, sum = 0; step < steps_in_batch; ++step) {
      work.compute_untimed(time);
      MPI_Allreduce(&step, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    batch = MPI_Wtime() - start;
  }
  std::ranges::sort(batches);

  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) std::printf("{\"step\": %.0f}\n", batches[batches.size() / 4] * second / steps_in_batch);
  MPI_Finalize();
}
