// Requests that a device must refuse, between two queue pairs of one process.

#include <algorithm>
#include <cstdint>

#include "peer.hpp"

int main() {
  Adapter adapter(8192);
  std::fill_n(adapter.memory.begin(), 100, 1);
  const std::vector<std::uint8_t> before = adapter.memory;
  const auto start = reinterpret_cast<std::uintptr_t>(adapter.memory.data());
  const auto region = [&adapter](ibv_pd* domain, int access) {
    return ibv_reg_mr(domain, adapter.memory.data(), adapter.memory.size(), access);
  };
  const auto attempt = [&](const char* what, ibv_sge local, std::uint64_t remote, std::uint32_t key) {
    ibv_qp* near = adapter.make_qp();
    ibv_qp* far = adapter.make_qp();
    adapter.connect(near, adapter.address_of(far));
    adapter.connect(far, adapter.address_of(near));
    Adapter::post(near, IBV_WR_RDMA_WRITE, local, remote, key);
    const ibv_wc_status status = adapter.next_completion().status;
    std::printf("%s: %s, %s\n", what, ibv_wc_status_str(status),
                adapter.memory == before ? "untouched" : "written");
  };

  const ibv_sge source = adapter.piece(0, 100);
  ibv_mr* gone = region(adapter.domain, all_access);
  const std::uint32_t stale_key = gone->rkey;
  ibv_dereg_mr(gone);
  attempt("read-only", source, start + 200, region(adapter.domain, IBV_ACCESS_REMOTE_READ)->rkey);
  attempt("stale key", source, start + 200, stale_key);
  attempt("other domain", source, start + 200, region(ibv_alloc_pd(adapter.context), all_access)->rkey);
  attempt("past the end", source, start + 8100, adapter.region->rkey);
  attempt("before the start", source, start - 1, adapter.region->rkey);
  attempt("local key", {source.addr, source.length, stale_key}, start + 200, adapter.region->rkey);
  ibv_send_wr early{.opcode = IBV_WR_SEND};
  ibv_send_wr* bad = nullptr;
  insist(ibv_post_send(adapter.make_qp(), &early, &bad) == EINVAL, "be refused before RTS");

  ibv_qp* binder = adapter.make_qp();
  adapter.connect(binder, adapter.address_of(binder));
  ibv_mr* windowed = region(adapter.domain, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
  ibv_mw* window = ibv_alloc_mw(adapter.domain, IBV_MW_TYPE_1);
  attempt("unbound window", source, start + 200, window->rkey);
  ibv_mw_bind binding{.bind_info = {windowed, start + 200, 100, IBV_ACCESS_REMOTE_WRITE}};
  insist(ibv_bind_mw(binder, window, &binding) == 0, "bind a window");
  adapter.next_success();
  insist(ibv_dereg_mr(windowed) != 0, "be refused while a window is bound");
  attempt("beyond the window", source, start + 201, window->rkey);
  attempt("through the window", source, start + 200, window->rkey);
  std::fill_n(adapter.memory.begin() + 200, 100, 0);
  attempt("allowed", source, start + 8092, adapter.region->rkey);
}
