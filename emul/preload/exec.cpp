// Keeps the library in every program that a process runs, whatever environment it gives.

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <climits>
#include <cstring>

#include "emul/preload/calls.hpp"
#include "emul/preload/connection.hpp"
#include "emul/preload/lab_folder.hpp"
#include "emul/preload/text.hpp"

namespace weft::preload {

std::array<char, PATH_MAX> static_program;

namespace {

constexpr std::string_view preload_setting = "LD_PRELOAD=";

template <typename Record>
bool read_at(long file, std::uint64_t place, Record& record) {
  return kernel(SYS_pread64, file, &record, sizeof record, place) == sizeof record;
}

/// Whether a file is a program that no dynamic loader starts, and not such a loader itself.
bool is_static(long file) {
  Elf64_Ehdr header{};
  if (!read_at(file, 0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_machine != EM_X86_64)
    return false;
  bool is_program = header.e_type == ET_EXEC;
  Elf64_Phdr segment{};
  for (std::size_t i = 0; i < header.e_phnum && read_at(file, header.e_phoff + i * sizeof segment, segment);
       ++i) {
    if (segment.p_type == PT_INTERP) return false;
    Elf64_Dyn entry{};
    for (std::uint64_t at = 0;
         segment.p_type == PT_DYNAMIC && at < segment.p_filesz && read_at(file, segment.p_offset + at, entry);
         at += sizeof entry)
      is_program = is_program || (entry.d_tag == DT_FLAGS_1 && (entry.d_un.d_val & DF_1_PIE) != 0);
  }
  return is_program;
}

/// The program's absolute path, if it needs Weft's loader. Otherwise nothing.
std::string_view static_path(int folder, const char* path, std::array<char, PATH_MAX>& room) {
  const Text<32> folder_link("/proc/self/fd/", static_cast<unsigned>(folder));
  if (*path == '\0') path = folder_link.c_str();
  if (kernel(SYS_faccessat, folder, path, X_OK) != 0) return {};
  const long file = kernel(SYS_openat, folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  const Text<32> link("/proc/self/fd/", static_cast<unsigned>(file));
  const long size = is_static(file) ? kernel(SYS_readlink, link.c_str(), room.data(), room.size() - 1) : 0;
  kernel(SYS_close, file);
  room[std::max(size, 0L)] = '\0';
  return kernel(SYS_access, room.data(), X_OK) == 0 ? room.data() : std::string_view();
}

/// A copy of an environment, in the thread's scratch memory. A child of vfork could not free any of its own.
class Environment {
 public:
  Environment(Thread& thread, const char* const* given) {
    std::size_t text_bytes = 2 * PATH_MAX;
    for (; given != nullptr && given[count_] != nullptr; ++count_) {
      if (std::string_view(given[count_]).starts_with(preload_setting))
        text_bytes += std::strlen(given[count_]);
    }
    const std::size_t list_bytes = (count_ + 3) * sizeof(char*);
    if (thread.scratch.size < list_bytes + text_bytes) {
      const long memory = kernel(SYS_mmap, 0, list_bytes + text_bytes, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (failed(memory)) return;
      kernel(SYS_munmap, thread.scratch.bytes, thread.scratch.size);
      thread.scratch = {as_pointer<char>(memory), list_bytes + text_bytes};
    }
    list_ = reinterpret_cast<const char**>(thread.scratch.bytes);
    text_ = thread.scratch.bytes + list_bytes;
    for (std::size_t i = 0; i < count_ + 3; ++i) list_[i] = i < count_ ? given[i] : nullptr;
  }

  const char* const* list() const { return list_; }
  /// The last that starts so, which is the one that loaders heed, or else the end of the list.
  const char*& find(std::string_view start) {
    for (std::size_t i = count_; i-- > 0;) {
      if (std::string_view(list_[i]).starts_with(start)) return list_[i];
    }
    return list_[count_];
  }
  void set(const char*& entry, std::initializer_list<std::string_view> parts) {
    if (entry == nullptr) ++count_;
    entry = text_;
    for (const std::string_view part : parts) {
      std::memcpy(text_, part.data(), part.size());
      text_ += part.size();
    }
    *text_++ = '\0';
  }

 private:
  const char** list_ = nullptr;
  std::size_t count_ = 0;
  char* text_ = nullptr;
};

void preload_library(Environment& environment) {
  const char*& preload = environment.find(preload_setting);
  const std::string_view given = preload != nullptr ? preload : preload_setting;
  const Text<128> library(given_folder(), channel::library_name);
  const std::size_t start = given.find(library.view());
  if (const int kept = kept_folder(); kept >= 0) kernel(SYS_fcntl, kept, F_SETFD, 0);
  if (start != std::string_view::npos) {
    environment.set(preload, {{given.data(), start}, lab_folder(), &given[start + given_folder().size()]});
  } else if (given.find(channel::library_name) == std::string_view::npos) {
    environment.set(preload,
                    {given, given == preload_setting ? "" : ":", lab_folder(), channel::library_name});
  }
}

}  // namespace

long execute(Thread& thread, const Call& call) {
  const std::size_t path_index = call.number == SYS_execveat ? 1 : 0;
  const char* path = call.pointer<const char>(path_index);
  Environment environment(thread, call.pointer<const char* const>(path_index + 2));
  if (path == nullptr || environment.list() == nullptr) return path == nullptr ? -EFAULT : -ENOMEM;
  if (static_program[0] != '\0' && std::string_view(path) == "/proc/self/exe") path = static_program.data();

  preload_library(environment);

  Call changed = call.with(path_index, path).with(path_index + 2, environment.list());
  std::array<char, PATH_MAX> room;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const Text<128> loader(lab_folder(), channel::loader_name);
  // valgrind is static, and loads the library into the program that it runs.
  const std::string_view program =
      environment.find("VALGRIND_LAUNCHER=") != nullptr
          ? std::string_view()
          : static_path(path_index == 1 ? call.descriptor() : AT_FDCWD, path, room);
  if (!program.empty()) {
    const Text<32> setting(channel::static_variable, "=");
    environment.set(environment.find(setting.view()), {setting.view(), program});
    changed = {SYS_execve,
               {as_word(loader.c_str()), call.words[path_index + 1], as_word(environment.list())}};
  }

  thread.catch_up();
  thread.set_state(channel::State::calling);
  if (thread.role != Thread::Role::outside) announce_exec();
  const long error = weft_call(changed);
  thread.set_state(channel::State::running);
  return error;
}

}  // namespace weft::preload
