// barriers work|sleep MICROSECONDS [BARRIERS]: every rank computes or sleeps between so many MPI barriers.
// Rank 0 prints, in nanoseconds, a round by MPI_Wtime, and the processor time of a round's slowest rank.
// "shown" is the least share of any rank's processor time that MPI_Wtime showed it.

#include <mpi.h>

#include <array>
#include <cstdio>
#include <numeric>
#include <string>

#include "clocks.hpp"

int main(int count, char** words) {
  constexpr int rounds = 40;
  MPI_Init(&count, &words);
  if (count < 3) return 2;
  const int barriers = count > 3 ? std::stoi(words[3]) : 1;
  const bool sleeps = std::string(words[1]) == "sleep";
  const std::int64_t time = std::stol(words[2]) * microsecond;
  const Work work;
  // The first barriers make the connections.
  for (int round = 0; round < 10; ++round) MPI_Barrier(MPI_COMM_WORLD);

  std::array<std::int64_t, rounds> used{};
  double working = 0;
  const double start = MPI_Wtime();
  for (std::int64_t& each : used) {
    if (sleeps) {
      sleep_for(time);
    } else {
      working -= MPI_Wtime();
      each = work.compute(time);
      working += MPI_Wtime();
    }
    for (int barrier = 0; barrier < barriers; ++barrier) MPI_Barrier(MPI_COMM_WORLD);
  }
  const double taken = MPI_Wtime() - start;

  double shown = sleeps ? 0 : working * second / static_cast<double>(std::reduce(used.begin(), used.end()));
  MPI_Allreduce(MPI_IN_PLACE, &shown, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, used.data(), rounds, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0)
    std::printf("{\"round\": %.0f, \"cpu\": %ld, \"shown\": %f}\n", taken * second / rounds,
                std::reduce(used.begin(), used.end()) / rounds, shown);
  MPI_Finalize();
}
