// Sleeps, works and polls for 20 ms each, and prints what the processor clocks make of that. A second thread
// polls beside the last two.

#include <sys/resource.h>
#include <sys/times.h>
#include <sys/wait.h>

#include <thread>

#include "clocks.hpp"
#include "peer.hpp"

namespace {

constexpr std::int64_t span = 20 * millisecond;

void poll_once(const Adapter& adapter) {
  ibv_wc completion{};
  ibv_poll_cq(adapter.completions, 1, &completion);
}

std::int64_t by_getrusage() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * second +
         (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * microsecond;
}

std::int64_t by_times() {
  tms ticks{};
  times(&ticks);
  return (ticks.tms_utime + ticks.tms_stime) * second / sysconf(_SC_CLK_TCK);
}

template <typename Part>
void print_part(const char* name, const char* name_of_length, Part part) {
  const std::int64_t start = now();
  const std::int64_t used = now(CLOCK_THREAD_CPUTIME_ID);
  part();
  const std::int64_t more = now(CLOCK_THREAD_CPUTIME_ID) - used;
  std::printf("\"%s\": %ld, \"%s\": %ld, ", name, more, name_of_length, now() - start);
}

}  // namespace

int main() {
  const Work work;
  const Adapter own(4096);
  const Adapter others(4096);
  const std::int64_t before = now(CLOCK_PROCESS_CPUTIME_ID);
  std::printf("{");
  print_part("asleep", "sleep_lasted", [] { sleep_for(span); });

  std::jthread other([&others](const std::stop_token& stop) {
    while (!stop.stop_requested()) poll_once(others);
  });
  print_part("at_work", "work_lasted", [&work] { work.compute_untimed(span); });
  print_part("polling", "polling_lasted", [&own] {
    for (const std::int64_t end = now() + span; now() < end;) poll_once(own);
  });
  clockid_t others_clock{};
  pthread_getcpuclockid(other.native_handle(), &others_clock);
  std::printf("\"other_thread\": %ld, \"process\": %ld, ", now(others_clock),
              now(CLOCK_PROCESS_CPUTIME_ID) - before);

  other = {};
  std::printf("\"process_after_join\": %ld, \"clock\": %ld, \"getrusage\": %ld, \"times\": %ld, ",
              now(CLOCK_PROCESS_CPUTIME_ID) - before, clock() * (second / CLOCKS_PER_SEC) - before,
              by_getrusage() - before, by_times() - before);
  std::fflush(stdout);
  if (fork() == 0) std::printf("\"child\": %ld}\n", now(CLOCK_PROCESS_CPUTIME_ID));
  wait(nullptr);
}
