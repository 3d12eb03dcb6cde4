#pragma once

#include "sm/agent/mad_port.hpp"
#include "sm/mad/attributes.hpp"

namespace weft {

/// The ports by which a directed-route packet leaves each node on its way.
using DirectedPath = std::vector<std::uint8_t>;

Mad directed_smp(Method method, const DirectedPath& path, std::uint16_t attribute, std::uint32_t modifier,
                 const SmpData& data = {});
SmpData data_of(const Mad& smp);

/// A manager's requests, sent in order with a limited number outstanding.
class Batch : Pinned {
 public:
  using Received = std::function<void(const SmpData&)>;

  Batch(MadPort& port, const Time& timeout) : client_(port), timeout_(timeout) {}

  void get(const DirectedPath& path, std::uint16_t attribute, std::uint32_t modifier, Received received) {
    add(directed_smp(Method::get, path, attribute, modifier), {}, std::move(received));
  }
  void set(const DirectedPath& path, std::uint16_t attribute, std::uint32_t modifier, const SmpData& data,
           Received received = nullptr) {
    add(directed_smp(Method::set, path, attribute, modifier, data), {}, std::move(received));
  }
  void add(Mad request, const MadAddress& to, Received received = nullptr);

  /// Runs `next` once all has been answered or given up, including what the answers add.
  void then(std::function<void()> next);
  /// Whether any request has failed since the last call.
  bool take_failure() { return std::exchange(failed_, false); }
  void cancel();

 private:
  struct Request {
    Mad mad;
    MadAddress to;
    Received received;
  };

  void pump();

  MadClient client_;
  const Time& timeout_;
  std::deque<Request> waiting_;
  std::deque<std::function<void()>> next_;
  bool failed_ = false;
};

}  // namespace weft
