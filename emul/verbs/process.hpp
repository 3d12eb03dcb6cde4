#pragma once

#include <variant>

#include "emul/verbs/cm_id.hpp"
#include "emul/verbs/mad_file.hpp"
#include "emul/verbs/memory_keys.hpp"
#include "emul/verbs/presence.hpp"
#include "emul/verbs/program_memory.hpp"
#include "emul/verbs/program_qp.hpp"
#include "emul/verbs/qp_settings.hpp"
#include "emul/verbs/verbs_host.hpp"

namespace weft {

/// A process that has opened the device, and all that it has made. Everything goes when its
/// connection closes.
class Process : Pinned {
 public:
  Process(VerbsHost& host, Descriptor connection, pid_t id);

  VerbsHost& host() const { return host_; }
  Presence& presence() { return presence_; }
  const ProgramMemory& memory() const { return memory_; }

  bool ended() const { return !watch_; }

  /// Acts on what the process has written into the shared page.
  void serve_page();
  /// Looks at every send queue, as if each had rung.
  void ring_all();

  std::string name() const { return host_.slot_name(slot_); }
  std::uint32_t slot() const { return slot_; }

  /// The event file that the program knows by this descriptor.
  std::shared_ptr<EventFile> event_file(int descriptor) const;

 private:
  using File = std::variant<std::shared_ptr<Context>, std::shared_ptr<EventFile>, std::shared_ptr<MadFile>>;

  void serve_socket();
  void handle(channel::Request request, ByteView body, Descriptor attached);
  void open_file(unsigned minor);
  void run(const File& file, ByteView command);
  void set_timer(ByteView setting);
  /// Does what rings no doorbell.
  void sweep();
  bool has_traffic() const;
  void reply(int error, ByteView body = {}, int descriptor = -1);
  void close_file(int descriptor);

  VerbsHost& host_;
  Descriptor connection_;
  std::uint32_t slot_ = 0;
  Presence presence_;
  ProgramMemory memory_;
  std::map<int, File> files_;
  std::optional<File> last_issued_;
  WallClock::time_point next_sweep_{};
  Time timer_due_ = never;
  Time timer_interval_{};
  Timer timer_;

 public:
  Table<ProtectionDomain> domains;
  MemoryKeys keys;
  Table<AddressHandle> address_handles;
  Table<CompletionQueue> completion_queues;
  Table<SharedReceiveQueue> shared_receive_queues;
  Table<ProgramQp> queue_pairs{channel::max_queue_pairs};
  Table<CmId> cm_ids;
  Table<CmGroup> cm_groups;

 private:
  Reactor::Subscription watch_;
};

}  // namespace weft
