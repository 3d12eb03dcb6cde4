// barriers work|sleep|probe NUMBER [BARRIERS]: between so many MPI barriers, every rank computes or sleeps
// for so many microseconds, or probes so many times for a message that never comes. Rank 0 prints, in
// nanoseconds by MPI_Wtime, a round, and the shortest that any rank's own part took, on average and
// ever.

#include <mpi.h>

#include <cstdio>
#include <string>

#include "clocks.hpp"

int main(int count, char** words) {
  constexpr int rounds = 40;
  // Beside ranks that poll, its trial's processor time would include Weft's own.
  const Work work;
  MPI_Init(&count, &words);
  if (count < 3) return 2;
  const int barriers = count > 3 ? std::stoi(words[3]) : 1;
  const bool sleeps = std::string(words[1]) == "sleep";
  const std::int64_t probes = std::string(words[1]) == "probe" ? std::stol(words[2]) : 0;
  const std::int64_t time = probes > 0 ? 0 : std::stol(words[2]) * microsecond;
  // The first barriers make the connections.
  for (int round = 0; round < 10; ++round) MPI_Barrier(MPI_COMM_WORLD);

  std::array<double, 2> parts{0, 1e9};
  auto& [own, least] = parts;
  const double start = MPI_Wtime();
  for (int round = 0; round < rounds; ++round) {
    const double before = MPI_Wtime();
    sleeps ? sleep_for(time) : work.compute_untimed(time);
    for (int probe = 0, found = 0; probe < probes; ++probe)
      MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    const double part = MPI_Wtime() - before;
    own += part;
    least = std::min(least, part);
    for (int barrier = 0; barrier < barriers; ++barrier) MPI_Barrier(MPI_COMM_WORLD);
  }
  const double taken = MPI_Wtime() - start;

  MPI_Allreduce(MPI_IN_PLACE, parts.data(), parts.size(), MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0)
    std::printf("{\"round\": %.0f, \"own\": %.0f, \"least\": %.0f}\n", taken * second / rounds,
                own * second / rounds, least * second);
  MPI_Finalize();
}
