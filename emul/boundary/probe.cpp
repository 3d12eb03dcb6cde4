#include "emul/boundary/probe.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <fstream>
#include <iterator>
#include <memory>
#include <sstream>
#include <vector>

namespace weft {
namespace {

/// The last word of the line that starts so, or nothing.
std::string field_of(const std::string& path, std::string_view name) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(name)) return line.substr(line.find_last_of(" \t") + 1);
  }
  return {};
}

std::vector<int> numbers_in(const std::string& folder) {
  std::vector<int> numbers;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    if (entry->d_name[0] != '.') numbers.push_back(std::stoi(entry->d_name));
  }
  return numbers;
}

std::string status_path(pid_t process, pid_t thread) {
  return fmt::format("/proc/{}/task/{}/status", process, thread);
}

}  // namespace

ThreadProbe::ThreadProbe(pid_t process, pid_t thread)
    : status_(open(fmt::format("/proc/{}/task/{}/stat", process, thread).c_str(), O_RDONLY | O_CLOEXEC)),
      call_(open(fmt::format("/proc/{}/task/{}/syscall", process, thread).c_str(), O_RDONLY | O_CLOEXEC)) {}

// A thread is shown as asleep from when it prepares to sleep, which for wait4 is also while it reaps a child.
// This file says "running" until it has really left the processor. It is not enough alone, since it does not
// say so of a thread that has been woken, until that one's processor has stopped idling.
bool ThreadProbe::is_on_processor() const {
  char first = 0;
  return pread(call_.get(), &first, 1, 0) == 1 && first == 'r';
}

ThreadProbe::Finding ThreadProbe::look() const {
  std::array<char, 512> letters;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const ssize_t size = pread(status_.get(), letters.data(), letters.size(), 0);
  std::string_view fields(letters.data(), std::max<ssize_t>(size, 0));
  const std::size_t name_end = fields.rfind(") ");
  if (name_end == std::string_view::npos) return Finding::all_ended;
  fields.remove_prefix(name_end + 2);
  if (fields.starts_with('S') || fields.starts_with('T'))
    return is_on_processor() ? Finding::awake : Finding::asleep;
  if (fields.starts_with('t')) return Finding::debugged;
  if (!fields.starts_with('Z') && !fields.starts_with('X')) return Finding::awake;
  constexpr int fields_before_thread_count = 17;
  for (int skipped = 0; skipped < fields_before_thread_count; ++skipped)
    fields.remove_prefix(fields.find(' ') + 1);
  return fields.starts_with("1 ") || fields.starts_with("0 ") ? Finding::all_ended : Finding::ended;
}

std::optional<pid_t> find_thread(pid_t process, pid_t own_number, const std::set<pid_t>& other_threads) {
  // A listing can miss a thread while another one ends.
  for (int attempt = 0; attempt < 3; ++attempt) {
    for (const pid_t thread : numbers_in(fmt::format("/proc/{}/task", process))) {
      if (!other_threads.contains(thread) &&
          field_of(status_path(process, thread), "NSpid:") == std::to_string(own_number))
        return thread;
    }
  }
  return std::nullopt;
}

pid_t debugger_of(pid_t process, pid_t thread) {
  const std::string tracer = field_of(status_path(process, thread), "TracerPid:");
  return static_cast<pid_t>(
      std::strtol(field_of("/proc/" + tracer + "/status", "Tgid:").c_str(), nullptr, 10));
}

bool is_pending(pid_t process, pid_t thread, int signal) {
  const std::string set =
      field_of(status_path(process, thread != 0 ? thread : process), thread != 0 ? "SigPnd:" : "ShdPnd:");
  return (std::strtoull(set.c_str(), nullptr, 16) >> (signal - 1) & 1) != 0;
}

std::optional<FileIdentity> identity_of(pid_t process, int descriptor) {
  struct stat status {};
  if (stat(fmt::format("/proc/{}/fd/{}", process, descriptor).c_str(), &status) != 0) return std::nullopt;
  FileIdentity identity{status.st_dev, status.st_ino};
  if ((status.st_mode & S_IFMT) != 0) return identity;
  const std::string number = field_of(fmt::format("/proc/{}/fdinfo/{}", process, descriptor), "eventfd-id:");
  if (!number.empty()) identity.event_number = std::stoll(number);
  return identity;
}

std::set<FileIdentity> open_files_of(pid_t process) {
  std::set<FileIdentity> files;
  for (const int descriptor : numbers_in(fmt::format("/proc/{}/fd", process))) {
    if (const std::optional<FileIdentity> identity = identity_of(process, descriptor))
      files.insert(*identity);
  }
  return files;
}

std::uint64_t network_namespace_of(pid_t process) {
  struct stat status {};
  stat(fmt::format("/proc/{}/ns/net", process).c_str(), &status);
  return status.st_ino;
}

bool network_is_busy(pid_t process) {
  const auto any_row = [process](const char* table, auto is_busy) {
    std::ifstream file(fmt::format("/proc/{}/net/{}", process, table));
    std::string line;
    for (std::getline(file, line); std::getline(file, line);) {
      std::istringstream fields(line);
      const std::vector<std::string> columns(std::istream_iterator<std::string>(fields), {});
      if (columns.size() > 5 && is_busy(columns)) return true;
    }
    return false;
  };
  // Timer 1 retransmits and 4 probes a closed window. A listening socket's queue is its backlog.
  const auto has_segment = [](const std::vector<std::string>& row) {
    return row[5].starts_with("01") || row[5].starts_with("04") ||
           (row[3] != "0A" && !row[4].starts_with("00000000"));
  };
  return any_row("tcp", has_segment) || any_row("tcp6", has_segment) ||
         any_row("arp", [](const std::vector<std::string>& row) { return row[2] == "0x0"; });
}

std::string program_of(pid_t process) {
  std::string name;
  std::getline(std::ifstream(fmt::format("/proc/{}/comm", process)), name);
  return name;
}

}  // namespace weft
