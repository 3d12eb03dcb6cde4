#include "emul/verbs/event_file.hpp"

#include <sys/socket.h>

#include <array>

#include "dataplane/core/error.hpp"

namespace weft {

EventFile::EventFile(Kind kind) : kind_(kind) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "make an event channel");
  read_end_ = Descriptor(ends[0]);
  write_end_ = Descriptor(ends[1]);
}

void EventFile::post(std::uint64_t element, std::uint32_t type) {
  backlog_.push_back({element, type, 0});
  flush();
}

void EventFile::flush() {
  while (!backlog_.empty() &&
         send(write_end_.get(), &backlog_.front(), record_bytes(), MSG_DONTWAIT | MSG_NOSIGNAL) >= 0) {
    backlog_.pop_front();
  }
}

std::uint32_t EventFile::withdraw(std::uint64_t element) {
  std::deque<Record> unread;
  for (Record record{}; recv(read_end_.get(), &record, record_bytes(), MSG_DONTWAIT) > 0;)
    unread.push_back(record);
  backlog_.insert(backlog_.begin(), unread.begin(), unread.end());
  const auto count =
      std::erase_if(backlog_, [element](const Record& record) { return record.element == element; });
  flush();
  return static_cast<std::uint32_t>(count);
}

}  // namespace weft
