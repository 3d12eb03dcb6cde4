#include "emul/boundary/plans.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <filesystem>

#include "dataplane/core/error.hpp"
#include "emul/rewrite/stubs.hpp"

namespace weft {
namespace {

Descriptor sealed_file(const std::vector<std::uint8_t>& bytes) {
  Descriptor file(checked(memfd_create("weft-stubs", MFD_CLOEXEC | MFD_ALLOW_SEALING), "make shared memory"));
  if (write(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes)) throw_errno("fill shared memory");
  checked(fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE), "seal shared memory");
  return file;
}

Plans::Plan make_plan(int file, std::size_t size, channel::Mapping mapping) {
  std::error_code unnamed;
  Plans::Plan plan{
      .name = std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", file), unnamed).filename()};
  const auto unmap = [size](void* start) { munmap(start, size); };
  const std::unique_ptr<void, decltype(unmap)> mapped(mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0),
                                                      unmap);
  if (mapped.get() == MAP_FAILED) return plan;
  const ByteView bytes(static_cast<const std::uint8_t*>(mapped.get()), size);
  const CodeMap map = CodeMap::of(bytes);
  const Sites sites = find_sites(bytes, map, {mapping.offset, mapping.offset + mapping.size});
  Stubs stubs;
  for (const Site& site : sites.found) stubs.divert(bytes, site);
  for (const Detour& detour : sites.detours) stubs.divert(bytes, detour);
  if (!stubs.empty()) plan.file = sealed_file(std::move(stubs).finish(map.is_go));
  plan.complete = sites.missed.empty();
  return plan;
}

}  // namespace

const Plans::Plan& Plans::for_file(int file, channel::Mapping mapping) {
  struct stat status {};
  fstat(file, &status);
  const Key key{status.st_dev,          status.st_ino,  status.st_ctim.tv_sec,
                status.st_ctim.tv_nsec, mapping.offset, mapping.size};
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  return known_[key] = S_ISREG(status.st_mode) ? make_plan(file, status.st_size, mapping) : Plan{};
}

const Plans::Plan& Plans::for_vdso() {
  if (vdso_) return *vdso_;
  Stubs stubs;
  void* vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
  for (const auto& [name, call] : {std::pair{"__vdso_clock_gettime", SYS_clock_gettime},
                                   {"__vdso_gettimeofday", SYS_gettimeofday},
#ifdef SYS_time
                                   {"__vdso_time", SYS_time}
#endif
       }) {
    if (const void* function = vdso != nullptr ? dlsym(vdso, name) : nullptr)
      stubs.replace_function(reinterpret_cast<std::uintptr_t>(function) - getauxval(AT_SYSINFO_EHDR), call);
  }
  const bool found = !stubs.empty();
  return vdso_.emplace(
      Plan{found ? sealed_file(std::move(stubs).finish(false)) : Descriptor(), "the vDSO", found});
}

}  // namespace weft
