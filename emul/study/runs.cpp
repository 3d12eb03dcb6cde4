#include "emul/study/runs.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <map>

#include "dataplane/core/error.hpp"
#include "dataplane/port/descriptor.hpp"

namespace weft {
namespace {

Descriptor scratch_file() {
  return Descriptor(checked(memfd_create("weft-run", MFD_CLOEXEC), "make a scratch file"));
}

std::string contents(const Descriptor& file) {
  std::string text(checked(lseek(file.get(), 0, SEEK_END), "read a run's output"), '\0');
  for (std::size_t done = 0; done < text.size();)
    done += checked(pread(file.get(), &text[done], text.size() - done, static_cast<off_t>(done)),
                    "read a run's output");
  return text;
}

struct Child {
  std::size_t index;
  Descriptor output = scratch_file();
  Descriptor errors = scratch_file();
};

pid_t start(std::vector<std::string> words, const Child& child) {
  words.insert(words.begin(), {"weft", "run", "--json"});
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  const pid_t id = checked(fork(), "start a run");
  if (id != 0) return id;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Under mpirun, each run is a whole lab and no rank of one.
  unsetenv("OMPI_COMM_WORLD_SIZE");
  dup2(child.output.get(), STDOUT_FILENO);
  dup2(child.errors.get(), STDERR_FILENO);
  execv("/proc/self/exe", pointers.data());
  _exit(127);
}

}  // namespace

void run_each(const std::vector<std::vector<std::string>>& runs, unsigned jobs,
              const std::function<void(std::size_t, const Json&)>& ended) {
  std::map<pid_t, Child> running;
  for (std::size_t next = 0; next < runs.size() || !running.empty();) {
    for (; next < runs.size() && running.size() < jobs; ++next) {
      Child child{next};
      const pid_t id = start(runs[next], child);
      running.emplace(id, std::move(child));
    }
    int status = 0;
    const auto entry =
        running.extract(checked(static_cast<pid_t>(TEMP_FAILURE_RETRY(wait(&status))), "wait for a run"));
    if (!entry) continue;
    const Child& child = entry.mapped();
    if (WIFEXITED(status) && WEXITSTATUS(status) <= 1) {
      ended(child.index, Json::parse(contents(child.output)));
      continue;
    }
    const std::string complaint = fmt::format("'weft run {}' gave no results\n{}",
                                              fmt::join(runs[child.index], " "), contents(child.errors));
    if (WIFEXITED(status) && WEXITSTATUS(status) == 2) throw InputError(complaint);
    throw MachineError(complaint);
  }
}

unsigned usable_processors() {
  cpu_set_t set;
  return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
}

}  // namespace weft
