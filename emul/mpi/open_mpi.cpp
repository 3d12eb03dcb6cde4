// The only code that sees MPI. It is a module, so that the program runs where MPI is not installed.

#include <mpi.h>

#include <climits>
#include <exception>
#include <stdexcept>

#include "emul/lab/ranks.hpp"

namespace weft {
namespace {

class MpiRanks final : public Ranks {
 public:
  MpiRanks() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &own_);
    MPI_Comm_size(MPI_COMM_WORLD, &count_);
  }
  /// A rank that fails must not wait here for those that wait for it. Its exit ends the job.
  ~MpiRanks() override {
    if (std::uncaught_exceptions() == 0) MPI_Finalize();
  }

  unsigned own() const override { return own_; }
  unsigned count() const override { return count_; }

  void combine(std::span<std::int64_t> values, Combination how) override {
    MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT64_T,
                  how == Combination::sum ? MPI_SUM : MPI_MIN, MPI_COMM_WORLD);
  }

  std::vector<Parcel> exchange(std::vector<Parcel> parcels) override {
    std::vector<MPI_Request> sends(count_, MPI_REQUEST_NULL);
    std::vector<Parcel> received(count_);
    received[own_] = std::move(parcels[own_]);
    for (int step = 1; step < count_; ++step) {
      const int to = (own_ + step) % count_;
      if (parcels[to].size() > INT_MAX)
        throw std::length_error("a message between ranks would pass MPI's 2 GiB; use more ranks");
      MPI_Isend(parcels[to].data(), static_cast<int>(parcels[to].size()), MPI_BYTE, to, 0, MPI_COMM_WORLD,
                &sends[to]);
    }
    for (int step = 1; step < count_; ++step) {
      const int from = (own_ + count_ - step) % count_;
      MPI_Status status;
      int size = 0;
      MPI_Probe(from, 0, MPI_COMM_WORLD, &status);
      MPI_Get_count(&status, MPI_BYTE, &size);
      received[from].resize(size);
      MPI_Recv(received[from].data(), size, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Waitall(count_, sends.data(), MPI_STATUSES_IGNORE);
    return received;
  }

 private:
  int own_ = 0;
  int count_ = 1;
};

}  // namespace
}  // namespace weft

extern "C" weft::Ranks* weft_join_ranks() { return new weft::MpiRanks; }
