// event_loop NANOSECONDS: a thread that has once slept does one job after another, with calls between them
// that never block. It prints the nanoseconds of a job, by how many times it polls for each.

#include <poll.h>
#include <unistd.h>

#include <cstdio>
#include <string>

#include "clocks.hpp"

int main(int count, char** words) {
  constexpr int jobs = 500;
  std::array<int, 2> ends{};
  if (count < 2 || pipe(ends.data()) != 0) return 2;
  const std::int64_t time = std::stol(words[1]);
  const Work work;
  const auto job_with = [&](int polls) {
    sleep_for(millisecond);
    const std::int64_t all = median_of([&] {
      for (int job = 0; job < jobs; ++job) {
        work.compute_untimed(time);
        char byte = 0;
        pollfd watched{ends[0], POLLIN};
        if (write(ends[1], &byte, 1) != 1) _exit(1);
        for (int done = 0; done < polls; ++done) poll(&watched, 1, 0);
        if (read(ends[0], &byte, 1) != 1) _exit(1);
      }
    });
    return all / jobs;
  };
  std::printf("{\"0\": %ld, \"1\": %ld, \"3\": %ld}\n", job_with(0), job_with(1), job_with(3));
}
