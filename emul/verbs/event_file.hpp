#pragma once

#include <cstdint>
#include <deque>

#include "dataplane/core/pinned.hpp"
#include "dataplane/port/descriptor.hpp"

namespace weft {

/// A descriptor from which a program reads completion events or asynchronous events.
class EventFile : Pinned {
 public:
  enum class Kind : std::uint8_t { completion, asynchronous };

  explicit EventFile(Kind kind);

  Kind kind() const { return kind_; }
  int program_end() const { return read_end_.get(); }

  /// `element` is the program's own handle on the object that the event concerns.
  void post(std::uint64_t element, std::uint32_t type = 0);
  /// Takes back an object's unread events, before it goes. Returns how many there were.
  std::uint32_t withdraw(std::uint64_t element);
  /// Sends the events for which the socket had no room.
  void flush();

 private:
  struct Record {
    std::uint64_t element;
    std::uint32_t type;
    std::uint32_t reserved;
  };

  std::size_t record_bytes() const {
    return kind_ == Kind::completion ? sizeof(Record::element) : sizeof(Record);
  }

  Kind kind_;
  Descriptor read_end_;
  Descriptor write_end_;
  std::deque<Record> backlog_;
};

}  // namespace weft
