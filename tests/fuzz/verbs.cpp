#include <rdma/ib_user_mad.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "control/lab/loader.hpp"
#include "emul/lab/emulation.hpp"
#include "emul/verbs/message.hpp"
#include "emul/verbs/process.hpp"
#include "emul/verbs/verbs_host.hpp"
#include "targets.hpp"

namespace weft::fuzz {
namespace {

using Kind = channel::Request::Kind;
constexpr int device_file = 3;
constexpr int cm_file = 4;
constexpr int mad_file = 5;

std::array<std::uint8_t, 1 << 16> programs_memory;

/// A stopped copy of this process, whose memory the device may ruin.
pid_t scapegoat() {
  static const pid_t id = [] {
    const pid_t child = fork();
    if (child != 0) return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;;) raise(SIGSTOP);
  }();
  return id;
}

struct Machine {
  explicit Machine(const std::string& fabric)
      : lab(parse_lab("topology: {star: {hosts: 2}}\nfabric: " + fabric, "lab")),
        host((emulation.boot(), emulation.fabric()), 0, reactor, scratch_folder() + "/" + fabric,
             {.tsc_khz = 1000}) {}
  Lab lab;
  Emulation emulation{lab};
  Reactor reactor;
  VerbsHost host;
};

/// Plays the preload library's part.
class Caller {
 public:
  explicit Caller(Machine& machine) : machine_(machine) {
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data());
    socket_ = Descriptor(ends[0]);
    process.emplace(machine.host, Descriptor(ends[1]), scapegoat());
    rings = open(channel::uverbs_minor, device_file);
    open(channel::cm_minor, cm_file);
    open(channel::umad_minor, mad_file);
    command(IB_USER_VERBS_CMD_GET_CONTEXT, ib_uverbs_get_context{});
    command(IB_USER_VERBS_CMD_ALLOC_PD, ib_uverbs_alloc_pd{});
    command(IB_USER_VERBS_CMD_CREATE_CQ, ib_uverbs_create_cq{.cqe = 7, .comp_channel = -1});
    command(IB_USER_VERBS_CMD_REG_MR,
            ib_uverbs_reg_mr{.start = reinterpret_cast<std::uintptr_t>(programs_memory.data()),
                             .length = programs_memory.size(),
                             .access_flags = 0x1F});
    connect_to_itself();
  }

  Descriptor ask(Kind kind, int number, const std::string& body = {}) {
    const channel::Request request{kind, number};
    send_message(socket_.get(), &request, sizeof request, body.data(), body.size(), -1, MSG_DONTWAIT);
    machine_.reactor.poll();
    channel::Reply reply{};
    int attached = -1;
    receive_message(socket_.get(), &reply, sizeof reply, response_.data(), sizeof response_, attached,
                    MSG_DONTWAIT);
    return Descriptor(attached);
  }

  template <typename Struct>
  static std::string bytes_of(const Struct& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
  }

  Descriptor rings;
  std::optional<Process> process;

 private:
  Descriptor open(unsigned minor, int number) {
    Descriptor file = ask(Kind::open, static_cast<int>(minor));
    ask(Kind::adopt, number);
    return file;
  }

  template <typename Struct>
  void command(std::uint32_t code, const Struct& arguments) {
    ask(Kind::command, device_file, bytes_of(ib_uverbs_cmd_hdr{code, 0, 200}) + bytes_of(arguments));
  }

  void connect_to_itself() {
    command(
        IB_USER_VERBS_CMD_CREATE_QP,
        ib_uverbs_create_qp{
            .max_send_wr = 3, .max_recv_wr = 3, .max_send_sge = 2, .max_recv_sge = 2, .qp_type = IBV_QPT_RC});
    const Nic& nic = machine_.host.node();
    ib_uverbs_modify_qp change{.dest = {.dgid = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF, 10, 0, 0, 1},
                                        .sgid_index = 1,
                                        .is_global = 1,
                                        .port_num = 1},
                               .dest_qp_num = response_[1],
                               .qp_access_flags = 0xF,
                               .path_mtu = IBV_MTU_256,
                               .port_num = 1};
    if (nic.infiniband()) change.dest = {.dlid = number(nic.subnet().lid), .port_num = 1};
    for (const int mask :
         {IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
          IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
              IBV_QP_MIN_RNR_TIMER,
          IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC}) {
      ++change.qp_state;
      change.attr_mask = mask | IBV_QP_STATE;
      command(IB_USER_VERBS_CMD_MODIFY_QP, change);
    }
    if (process->queue_pairs.find(0)->query().qp_state != IBV_QPS_RTS) std::abort();
  }

  Machine& machine_;
  Descriptor socket_;
  std::array<std::uint32_t, channel::max_message / 4> response_{};
};

}  // namespace

// A byte that chooses the fabric, and then steps: a kind, a number, a size, and that many bytes.
void verbs(std::string_view bytes) {
  scratch_folder();
  static std::array machines{std::make_unique<Machine>("roce"), std::make_unique<Machine>("infiniband")};
  Input input(bytes);
  Machine& machine = *machines[input.byte() % 2];
  Caller caller(machine);
  while (!input.empty()) {
    const unsigned kind = input.byte() % 7;
    const std::uint8_t number = input.byte();
    const std::string body(input.take(input.byte()));
    const std::string padded = body + std::string(400, '\0');
    if (kind == 0) {
      caller.ask(static_cast<Kind>(number % 8), number / 8, body);
    } else if (kind == 1) {
      caller.ask(Kind::command, device_file, Caller::bytes_of(ib_uverbs_cmd_hdr{number, 0, 200}) + padded);
    } else if (kind == 2) {
      caller.ask(Kind::command, cm_file,
                 Caller::bytes_of(std::array<std::uint16_t, 4>{number, 0, 400, 1000}) + padded);
    } else if (kind == 3) {
      constexpr std::array<std::uint64_t, 4> requests{
          0, IB_USER_MAD_REGISTER_AGENT, IB_USER_MAD_REGISTER_AGENT2, IB_USER_MAD_UNREGISTER_AGENT};
      const auto place = reinterpret_cast<std::uintptr_t>(programs_memory.data());
      caller.process->memory().write(place,
                                     {reinterpret_cast<const std::uint8_t*>(padded.data()), padded.size()});
      caller.ask(Kind::command, mad_file,
                 Caller::bytes_of(channel::MadCall{requests[number % 4], place, number / 4 * 8ULL}));
    } else if (pwrite(caller.rings.get(), body.data(), body.size(), number * 128L) >= 0) {
      caller.process->ring_all();
    }
    machine.emulation.run_due(machine.emulation.now() + std::chrono::microseconds(20), 2000);
  }
}

}  // namespace weft::fuzz
