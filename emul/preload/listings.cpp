// The kernel lists a network namespace's interfaces in an order that depends on where that lies in memory. In
// a run that must repeat, sysfs is listed by name.

#include <dirent.h>
#include <linux/magic.h>
#include <sys/statfs.h>

#include "emul/preload/calls.hpp"
#include "emul/preload/connection.hpp"

namespace weft::preload {
namespace {

const dirent64& entry_at(const char* place) { return *reinterpret_cast<const dirent64*>(place); }
char* after(char* place) { return place + entry_at(place).d_reclen; }

void sort_by_name(char* start, char* end) {
  for (; start < end; start = after(start)) {
    char* first = start;
    for (char* other = after(start); other < end; other = after(other)) {
      if (std::string_view(entry_at(other).d_name) < entry_at(first).d_name) first = other;
    }
    std::rotate(start, first, after(first));
  }
}

}  // namespace

long list_folder(Thread& thread, const Call& call) {
  const long size = thread.work_in_kernel(call);
  struct statfs system {};
  if (size > 0 && facts().repeats && kernel(SYS_fstatfs, call.descriptor(), &system) == 0 &&
      system.f_type == SYSFS_MAGIC)
    sort_by_name(call.pointer<char>(1), call.pointer<char>(1) + size);
  return size;
}

}  // namespace weft::preload
