// Sums a vector over all MPI ranks, and checks every element on every rank.

#include <mpi.h>

#include <array>
#include <cstdio>
#include <vector>

int main(int count, char** words) {
  MPI_Init(&count, &words);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  std::vector<long> values(1 << 17);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<long>(i) * (rank + 1);
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_LONG, MPI_SUM,
                MPI_COMM_WORLD);
  long wrong = 0;
  for (std::size_t i = 0; i < values.size(); ++i)
    wrong += values[i] != static_cast<long>(i) * ranks * (ranks + 1) / 2 ? 1 : 0;
  std::array<char, MPI_MAX_PROCESSOR_NAME> host{};
  int length = 0;
  MPI_Get_processor_name(host.data(), &length);
  std::printf("rank %d on %s: %ld wrong\n", rank, host.data(), wrong);
  MPI_Finalize();
  return wrong == 0 ? 0 : 1;
}
