// Makes calls that a signal would cut short, between pieces of work of many lengths, and counts those that
// are.

#include <dirent.h>
#include <fcntl.h>
#include <sys/random.h>

#include <thread>

#include "clocks.hpp"
#include "peer.hpp"

namespace {

constexpr long large = 256 << 10;

template <typename Call>
int count_short(long whole, Call call) {
  const Work work;
  int count = 0;
  for (int round = 0; round < 2000; ++round) {
    work.compute_untimed(50 * microsecond + round * 75);
    count += call() != whole ? 1 : 0;
  }
  return count;
}

}  // namespace

int main() {
  std::vector<char> bytes(large);
  std::array<int, 2> ends{};
  const int folder = open("/usr/lib", O_RDONLY);
  const int zeros = open("/dev/zero", O_RDONLY);
  insist(pipe(ends.data()) == 0 && folder >= 0 && zeros >= 0, "open the files");
  const std::jthread reader([&ends] {
    std::vector<char> taken(large);
    while (read(ends[0], taken.data(), large) > 0) {
    }
  });
  const auto list = [&] {
    lseek(folder, 0, SEEK_SET);
    return getdents64(folder, bytes.data(), large);
  };
  const long listing = std::max({list(), list(), list()});
  std::printf(R"({"write": %d, "pread": %d, "getrandom": %d, "getdents": %d})",
              count_short(large, [&] { return write(ends[1], bytes.data(), large); }),
              count_short(large, [&] { return pread(zeros, bytes.data(), large, 0); }),
              count_short(large / 8, [&] { return getrandom(bytes.data(), large / 8, 0); }),
              count_short(listing, list));
  close(ends[1]);
}
