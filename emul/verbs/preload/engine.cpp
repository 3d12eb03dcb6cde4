// The process's connection to the engine.

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "emul/verbs/message.hpp"
#include "emul/verbs/preload/preload.hpp"

namespace weft::preload {
namespace {

using channel::Request;

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
int connection = -1;
std::atomic<channel::Page*> shared;

bool tell(Request request, const void* body = nullptr, std::size_t size = 0, int flags = 0, int lent = -1) {
  return send_message(connection, &request, sizeof request, body, size, lent, flags) >= 0;
}

int ask(Request request, Exchange& exchange) {
  channel::Reply reply{};
  if (!tell(request, exchange.input, exchange.input_size, 0, exchange.lent) ||
      receive_message(connection, &reply, sizeof reply, exchange.output, exchange.output_size,
                      exchange.descriptor) <= 0) {
    return EIO;
  }
  return reply.error;
}

/// The parent's queues are not the child's. It may open the device for itself.
void detach_child() {
  if (shared != nullptr) {
    free_counter();
    stop_clocks();
    munmap(shared.exchange(nullptr), sizeof(channel::Page));
    NEXT(close)(connection);
    connection = -1;
  }
  mutex = PTHREAD_MUTEX_INITIALIZER;
}

/// Returns -1 if it cannot.
int dial(const char* name) {
  const char* root = std::getenv(channel::root_variable);
  if (root == nullptr) return -1;
  sockaddr_un address{.sun_family = AF_UNIX};
  std::snprintf(address.sun_path, sizeof address.sun_path, "%s%s", root, name);
  const int line = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  if (TEMP_FAILURE_RETRY(connect(line, reinterpret_cast<sockaddr*>(&address), sizeof address)) == 0)
    return line;
  NEXT(close)(line);
  return -1;
}

int connect_to_engine() {
  const char* slot = std::getenv(channel::slot_variable);
  connection = dial(channel::socket_name);
  Exchange hello{.lent = open("/proc/self/mem", O_RDWR | O_CLOEXEC)};
  void* mapped = MAP_FAILED;
  if (ask({Request::Kind::hello, slot != nullptr ? static_cast<int>(std::strtol(slot, nullptr, 10)) : 0},
          hello) == 0) {
    mapped = mmap(nullptr, sizeof(channel::Page), PROT_READ | PROT_WRITE, MAP_SHARED, hello.descriptor, 0);
    NEXT(close)(hello.descriptor);
  }
  NEXT(close)(hello.lent);
  if (mapped == MAP_FAILED) {
    NEXT(close)(connection);
    return ENODEV;
  }
  start_clocks();
  shared = static_cast<channel::Page*>(mapped);
  pthread_atfork(nullptr, nullptr, detach_child);
  return 0;
}

}  // namespace

channel::Page* page() { return shared.load(std::memory_order_acquire); }

int attach() {
  pthread_mutex_lock(&mutex);
  const int error = shared == nullptr ? connect_to_engine() : 0;
  if (error == 0) trap_counter();
  pthread_mutex_unlock(&mutex);
  return error;
}

int call(Request request, Exchange& exchange) {
  if (page() == nullptr) return EACCES;
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  pthread_mutex_lock(&mutex);
  page()->calling = 1;
  const int error = ask(request, exchange);
  if (exchange.descriptor >= 0) tell({Request::Kind::adopt, exchange.descriptor});
  page()->calling = 0;
  pthread_mutex_unlock(&mutex);
  pthread_setcancelstate(cancel_state, nullptr);
  end_clock_spin();
  return error;
}

void nudge() {
  if (page()->engine_asleep != 0 && page()->engine_asleep.exchange(0) != 0)
    tell({Request::Kind::nudge, 0}, nullptr, 0, MSG_DONTWAIT);
}

void refresh_files() {
  const int line = dial(channel::refresh_socket_name);
  char nothing = 0;
  TEMP_FAILURE_RETRY(recv(line, &nothing, 1, 0));
  NEXT(close)(line);
}

bool engine_gone() {
  pollfd watched{.fd = connection};
  return poll(&watched, 1, 0) > 0;
}

}  // namespace weft::preload
