// Several threads, each with hundreds of queue pairs, write to a peer at once; and the process forks
// and execs in the middle.
//
//   many_users [SERVER]

#include <sys/wait.h>

#include <cstdint>
#include <deque>
#include <thread>

#include "peer.hpp"

namespace {

constexpr std::size_t threads = 4;
constexpr std::size_t pairs = 250;
constexpr std::uint32_t size = 5000;

struct User {
  Adapter adapter{pairs * size};
  std::vector<ibv_qp*> qps;
  Adapter::Address peer{};
};

std::uint8_t pattern(std::size_t user, std::size_t index) {
  return static_cast<std::uint8_t>(index / size + index * 7 + user);
}

}  // namespace

int main(int count, char** words) {
  const bool client = count > 1;
  std::deque<User> users(threads);
  const Line line(client ? words[1] : nullptr, "18601");
  for (User& user : users) {
    for (std::size_t i = 0; i < pairs; ++i) {
      ibv_qp* qp = user.qps.emplace_back(user.adapter.make_qp());
      user.adapter.connect(qp, user.peer = line.swap(user.adapter.address_of(qp)));
    }
  }
  line.meet();

  if (fork() == 0) {
    const Adapter own(1);
    execlp("ibv_devinfo", "ibv_devinfo", "-l", nullptr);
    _exit(1);
  }
  int status = 0;
  insist(wait(&status) > 0 && status == 0, "run a child");

  std::vector<std::thread> writers;
  for (std::size_t n = 0; client && n < threads; ++n) {
    writers.emplace_back([&user = users[n], n] {
      for (std::size_t i = 0; i < pairs * size; ++i) user.adapter.memory[i] = pattern(n, i);
      for (std::size_t i = 0; i < pairs; ++i)
        Adapter::post(user.qps[i], IBV_WR_RDMA_WRITE, user.adapter.piece(i * size, size),
                      user.peer.memory + i * size, user.peer.key);
      for (std::size_t i = 0; i < pairs; ++i) user.adapter.next_success();
    });
  }
  for (std::thread& writer : writers) writer.join();
  line.meet();
  for (std::size_t n = 0; n < threads; ++n) {
    for (std::size_t i = 0; i < pairs * size; ++i)
      insist(users[n].adapter.memory[i] == pattern(n, i), "find the right byte");
  }
  std::printf("%zu queue pairs matched\n", threads * pairs);
}
