// mistakes NAME: connects two queue pairs of one device, makes that mistake between them, and prints what
// came of it.

#include <poll.h>
#include <sys/mman.h>

#include <fstream>
#include <functional>
#include <map>

#include "peer.hpp"

namespace {

constexpr std::size_t size = 1 << 20;

char* map_pages(std::size_t bytes, int protection = PROT_READ | PROT_WRITE, void* at = nullptr) {
  void* pages =
      mmap(at, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | (at != nullptr ? MAP_FIXED : 0), -1, 0);
  insist(pages != MAP_FAILED, "map memory");
  return static_cast<char*>(pages);
}

struct Pair {
  /// `change` may alter what the responder is given.
  explicit Pair(
      const std::function<void(ibv_qp_attr&)>& change = [](ibv_qp_attr&) {}, int entries = 4096)
      : sends(ibv_create_cq(adapter.context, entries, nullptr, nullptr, 0)) {
    ibv_qp_init_attr attributes{
        .send_cq = sends, .recv_cq = sends, .cap = {255, 16, 1, 1, 0}, .qp_type = IBV_QPT_RC};
    requester = ibv_create_qp(adapter.domain, &attributes);
    adapter.connect(requester, adapter.address_of(responder));
    adapter.connect(responder, adapter.address_of(requester), change);
  }

  int post(ibv_wr_opcode opcode, std::uint32_t bytes, bool signaled = true) const {
    ibv_sge local = adapter.piece(0, bytes);
    ibv_send_wr request{.sg_list = &local,
                        .num_sge = 1,
                        .opcode = opcode,
                        .send_flags = signaled ? unsigned{IBV_SEND_SIGNALED} : 0U,
                        .wr = {.rdma = {address, key}}};
    ibv_send_wr* bad = nullptr;
    return ibv_post_send(requester, &request, &bad);
  }

  /// Prints the statuses that come within a second, but for flushes.
  void report() const {
    poll(nullptr, 0, 1000);
    for (ibv_wc completion{}; ibv_poll_cq(sends, 1, &completion) == 1;) {
      if (completion.status != IBV_WC_WR_FLUSH_ERR) std::printf("%s\n", ibv_wc_status_str(completion.status));
    }
  }
  void write(std::uint32_t bytes = 64) const {
    insist(post(IBV_WR_RDMA_WRITE, bytes) == 0, "post");
    report();
  }

  Adapter adapter{size};
  ibv_cq* sends;
  ibv_qp* requester;
  ibv_qp* responder = adapter.make_qp();
  char* target = map_pages(size);
  ibv_mr* region = ibv_reg_mr(adapter.domain, target, size, all_access);
  std::uint64_t address = reinterpret_cast<std::uintptr_t>(target);
  std::uint32_t key = region->rkey;
};

/// Pages that only a region keeps must go when it does.
void unmap_often() {
  constexpr std::size_t bytes = 1 << 20;
  constexpr long rounds = 64;
  const Pair pair;
  const auto mapped_bytes = [] {
    long pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    return pages * 4096;
  };
  const long before = mapped_bytes();
  for (long round = 0; round < rounds; ++round) {
    char* pages = map_pages(bytes);
    ibv_mr* region = ibv_reg_mr(pair.adapter.domain, pages, bytes, all_access);
    round % 2 == 0 ? munmap(pages, bytes) : madvise(pages, bytes, MADV_DONTNEED);
    ibv_dereg_mr(region);
    if (round % 2 != 0) munmap(pages, bytes);
  }
  std::printf("%ld MiB more\n", (mapped_bytes() - before) >> 20);
}

/// The region must keep both what it held and what is written to it, and the program must see neither.
void lose_pages(const std::function<void(char*)>& lose) {
  Pair pair;
  pair.target[100] = 7;
  lose(pair.target);
  pair.adapter.memory[0] = 42;
  pair.write();
  pair.adapter.memory[0] = 0;
  pair.post(IBV_WR_RDMA_READ, 128);
  pair.report();
  std::printf("region %d %d, program %d\n", pair.adapter.memory[0], pair.adapter.memory[100], pair.target[0]);
}

void register_badly(void* pages) {
  const Adapter adapter(1);
  const bool refused =
      ibv_reg_mr(adapter.domain, pages, std::size_t{3} * 4096, IBV_ACCESS_LOCAL_WRITE) == nullptr;
  std::printf("%s\n", refused ? strerrorname_np(errno) : "registered");
}

void overrun() {
  const Pair pair([](ibv_qp_attr&) {}, 4);
  for (int i = 0; i < 32; ++i) pair.post(IBV_WR_RDMA_WRITE, 8);
  for (int i = 0; i < 2; ++i) {
    ibv_async_event event{};
    insist(ibv_get_async_event(pair.adapter.context, &event) == 0, "get an event");
    std::printf("%s\n", ibv_event_type_str(event.event_type));
  }
  ibv_qp_attr attributes{};
  ibv_qp_init_attr initial{};
  ibv_query_qp(pair.requester, &attributes, IBV_QP_STATE, &initial);
  std::printf("state %d\n", attributes.qp_state);
}

void never_signal() {
  const Pair pair;
  int posted = 0;
  int error = 0;
  for (; posted < 1000 && (error = pair.post(IBV_WR_RDMA_WRITE, 8, false)) == 0; ++posted) usleep(100);
  std::printf("%d posts, then %s\n", posted, strerrorname_np(error));
}

void leave_out_an_attribute() {
  const Adapter adapter(1);
  ibv_qp_attr attributes{.qp_state = IBV_QPS_INIT, .port_num = 1};
  std::printf("%s\n", strerrorname_np(ibv_modify_qp(adapter.make_qp(), &attributes,
                                                    IBV_QP_STATE | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS)));
}

void write_after(const std::function<void(Pair&)>& spoil) {
  Pair pair;
  spoil(pair);
  pair.write();
}

}  // namespace

int main(int count, char** words) {
  const std::map<std::string, void (*)()> mistakes{
      {"unsignaled", never_signal},
      {"overrun", overrun},
      {"mask", leave_out_an_attribute},
      {"key", [] { write_after([](Pair& pair) { ++pair.key; }); }},
      {"range", [] { write_after([](Pair& pair) { pair.address += size - 4; }); }},
      {"deregistered", [] { write_after([](Pair& pair) { ibv_dereg_mr(pair.region); }); }},
      {"local_key", [] { write_after([](Pair& pair) { ++pair.adapter.region->lkey; }); }},
      {"region_rights",
       [] {
         write_after([](Pair& pair) {
           pair.key = ibv_reg_mr(pair.adapter.domain, pair.target, size, IBV_ACCESS_LOCAL_WRITE)->rkey;
         });
       }},
      {"qp_rights", [] { Pair([](ibv_qp_attr& a) { a.qp_access_flags = 0; }).write(); }},
      {"mtu", [] { Pair([](ibv_qp_attr& a) { a.path_mtu = IBV_MTU_1024; }).write(16384); }},
      {"psn_ahead", [] { Pair([](ibv_qp_attr& a) { a.rq_psn = 1000; }).write(); }},
      {"psn_behind", [] { Pair([](ibv_qp_attr& a) { a.rq_psn -= 1000; }).write(); }},
      {"reads",
       [] {
         const Pair pair([](ibv_qp_attr& a) { a.max_dest_rd_atomic = 1; });
         for (int i = 0; i < 4; ++i) pair.post(IBV_WR_RDMA_READ, size);
         pair.report();
       }},
      {"no_receive",
       [] {
         const Pair pair;
         pair.post(IBV_WR_SEND, 64);
         pair.report();
       }},
      {"remapped", [] { lose_pages([](char* at) { map_pages(size, PROT_READ | PROT_WRITE, at); }); }},
      {"unmapped",
       [] {
         lose_pages([](char* at) {
           munmap(at, size);
           map_pages(size, PROT_READ | PROT_WRITE, at);
         });
       }},
      {"moved",
       [] {
         lose_pages([](char* at) {
           mremap(at, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, map_pages(size));
           map_pages(size, PROT_READ | PROT_WRITE, at);
         });
       }},
      {"moved_and_unmapped",
       [] {
         lose_pages([](char* at) {
           munmap(mremap(at, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, map_pages(size)), size);
           map_pages(size, PROT_READ | PROT_WRITE, at);
         });
       }},
      {"split_and_unmapped",
       [] {
         lose_pages([](char* at) {
           madvise(at + 4096, 4096, MADV_DONTFORK);
           munmap(at, size);
           map_pages(size, PROT_READ | PROT_WRITE, at);
         });
       }},
      {"unmapped_often", unmap_often},
      {"discarded", [] { lose_pages([](char* at) { madvise(at, size, MADV_DONTNEED); }); }},
      {"read_only", [] { register_badly(map_pages(size, PROT_READ)); }},
      {"hole", [] {
         char* pages = map_pages(size);
         munmap(pages + 4096, 4096);
         register_badly(pages);
       }}};
  insist(count == 2 && mistakes.contains(words[1]), "know the mistake");
  mistakes.at(words[1])();
}
