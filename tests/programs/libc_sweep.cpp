// libc_sweep CASE [device]: uses one family of libc's calls. Standard output says what they did, and is the
// same on any machine. Standard error has a line "waited NAME ASKED TAKEN", in nanoseconds, for each timed
// wait. With `device`, a queue pair must carry a write before the case and after it.

#include <aio.h>
#include <arpa/inet.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <mqueue.h>
#include <poll.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sem.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <threads.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <csetjmp>
#include <csignal>
#include <filesystem>
#include <functional>
#include <future>
#include <map>
#include <optional>
#include <semaphore>
#include <thread>
#include <utility>

#include "clocks.hpp"
#include "peer.hpp"

namespace {

constexpr int span_ms = 30;
constexpr std::int64_t span = span_ms * millisecond;
constexpr std::chrono::nanoseconds chrono_span{span};
constexpr timespec relative{0, span};
constexpr timeval relative_us{0, span / microsecond};
/// A timeout that something else must cut short.
constexpr std::int64_t too_long = 20 * second;

/// Two queue pairs of one adapter, joined to each other.
class Loop {
 public:
  Loop() {
    ibv_qp* other = adapter_.make_qp();
    adapter_.connect(qp_, adapter_.address_of(other));
    adapter_.connect(other, adapter_.address_of(qp_));
  }

  /// Uses both a command and the data path.
  void prove() {
    ibv_pd* domain = ibv_alloc_pd(adapter_.context);
    insist(domain != nullptr && ibv_dealloc_pd(domain) == 0, "command the device");
    ++adapter_.memory[0];
    const Adapter::Address self = adapter_.address_of(qp_);
    Adapter::post(qp_, IBV_WR_RDMA_WRITE, adapter_.piece(0, 1), self.memory + 1, self.key);
    adapter_.next_success();
    insist(adapter_.memory[1] == adapter_.memory[0], "see the write");
  }

  const ibv_context& context() const { return *adapter_.context; }

 private:
  Adapter adapter_{4096};
  ibv_qp* qp_ = adapter_.make_qp();
};

std::optional<Loop> loop;

/// The device's descriptor, or one that stands in for it.
int device_descriptor() { return loop ? loop->context().cmd_fd : open("/dev/null", O_RDWR); }

/// The lowest number above those that libibverbs holds.
int above_the_device() { return loop ? std::max(loop->context().cmd_fd, loop->context().async_fd) + 1 : 3; }

void say(const char* what, long result) {
  if (result == -1) {
    std::printf("%s: %s\n", what, strerrorname_np(errno));
  } else {
    std::printf("%s: %ld\n", what, result);
  }
}

template <typename Call>
void timed(const char* what, Call call, std::int64_t asked = span) {
  const std::int64_t start = now();
  const auto result = static_cast<long>(call());
  const int error = errno;
  const std::int64_t taken = now() - start;
  errno = error;
  say(what, result);
  std::fprintf(stderr, "waited %s %ld %ld\n", what, asked, taken);
}

/// Times a call that takes a deadline on `clock`.
template <typename Call>
void timed_until(const char* what, clockid_t clock, Call call) {
  timed(what, [&] {
    const timespec deadline = as_timespec(now(clock) + span);
    return call(&deadline);
  });
}

/// Times a wait that another thread ends by `act`.
template <typename Act, typename Call>
void timed_waking(const char* what, Act act, Call call) {
  std::jthread waker;
  timed(what, [&] {
    waker = std::jthread([&] {
      sleep_for(span);
      act();
    });
    return call();
  });
}

struct Pipe {
  Pipe() { insist(pipe(ends.data()) == 0, "make a pipe"); }
  int out() const { return ends[0]; }
  int in() const { return ends[1]; }
  void put() const { insist(write(in(), "x", 1) == 1, "write to a pipe"); }
  long take() const {
    char byte = 0;
    return read(out(), &byte, 1);
  }
  std::array<int, 2> ends{};
};

std::atomic<int> signals_caught = 0;

void catch_signal(int number, int flags = 0) {
  struct sigaction action {};
  action.sa_handler = [](int) { ++signals_caught; };
  action.sa_flags = flags;
  sigaction(number, &action, nullptr);
}

sigset_t block(int number) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, number);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  return set;
}

long suspend() {
  sigset_t none;
  sigemptyset(&none);
  return sigsuspend(&none);
}

long status_of(pid_t child) {
  int status = 0;
  return waitpid(child, &status, 0) == child ? status : -1;
}

template <typename Body>
long in_child(Body body) {
  const pid_t child = fork();
  if (child != 0) return status_of(child);
  body();
  _exit(0);
}

// Waits

void sleeps() {
  timed("sleep", std::bind_front(sleep, 1), second);
  timed("usleep", [] { return usleep(span / microsecond); });
  timed("nanosleep", [] { return nanosleep(&relative, nullptr); });
  timed("thrd_sleep", [] { return thrd_sleep(&relative, nullptr); });
  timed("system_call", [] { return syscall(SYS_nanosleep, &relative, nullptr); });
  for (const clockid_t clock : {CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_BOOTTIME}) {
    timed("relative", [&] { return clock_nanosleep(clock, 0, &relative, nullptr); });
    timed_until("absolute", clock,
                [&](auto* at) { return clock_nanosleep(clock, TIMER_ABSTIME, at, nullptr); });
  }
  const timespec past{1, 0};
  timed("past", std::bind_front(clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, &past, nullptr), 0);
  const timespec malformed{0, second};
  say("malformed", nanosleep(&malformed, nullptr));
  say("null", syscall(SYS_nanosleep, nullptr, nullptr));
}

void interrupted_sleep() {
  catch_signal(SIGUSR1, SA_RESTART);
  const timespec asked = as_timespec(too_long);
  timespec left{};
  timed_waking("nanosleep", std::bind_front(pthread_kill, pthread_self(), SIGUSR1),
               [&] { return nanosleep(&asked, &left); });
  say("some time left", nanoseconds(left) > too_long / 2 && nanoseconds(left) < too_long);
}

void polls() {
  const Pipe pipe;
  pollfd watched{pipe.out(), POLLIN, 0};
  timed("nothing", [] { return poll(nullptr, 0, span_ms); });
  timed("timeout", [&] { return poll(&watched, 1, span_ms); });
  timed_waking("woken", std::bind_front(&Pipe::put, pipe), [&] { return poll(&watched, 1, -1); });
  say("events", watched.revents);
  timed("ready", std::bind_front(poll, &watched, 1, span_ms), 0);
}

void ppolls() {
  const Pipe pipe;
  pollfd watched{pipe.out(), POLLIN, 0};
  timed("timeout", [&] { return ppoll(&watched, 1, &relative, nullptr); });
  catch_signal(SIGUSR1);
  block(SIGUSR1);
  sigset_t none;
  sigemptyset(&none);
  const timespec asked = as_timespec(too_long);
  timed_waking("unmasked", std::bind_front(pthread_kill, pthread_self(), SIGUSR1),
               [&] { return ppoll(&watched, 1, &asked, &none); });
  raise(SIGUSR1);
  say("caught, with the mask back", signals_caught);
}

void selects() {
  const Pipe pipe;
  fd_set set;
  const auto watched = [&] {
    FD_ZERO(&set);
    FD_SET(pipe.out(), &set);
    return &set;
  };
  timeval left = relative_us;
  timed("select", [&] { return select(pipe.out() + 1, watched(), nullptr, nullptr, &left); });
  say("left", left.tv_usec);
  say("set", FD_ISSET(pipe.out(), &set));
  timed("pselect", [&] { return pselect(pipe.out() + 1, watched(), nullptr, nullptr, &relative, nullptr); });
  left = {too_long / second, 0};
  timed_waking("woken", std::bind_front(&Pipe::put, pipe),
               [&] { return select(pipe.out() + 1, watched(), nullptr, nullptr, &left); });
  say("set", FD_ISSET(pipe.out(), &set));
  say("some time left", left.tv_sec > 0 && left.tv_sec < too_long / second);
}

void epolls() {
  const int set = epoll_create1(0);
  const int counter = eventfd(0, 0);
  epoll_event event{EPOLLIN | EPOLLET, {.u64 = 7}};
  say("add", epoll_ctl(set, EPOLL_CTL_ADD, counter, &event));
  event = {};
  timed("epoll_wait", [&] { return epoll_wait(set, &event, 1, span_ms); });
  timed("epoll_pwait", [&] { return epoll_pwait(set, &event, 1, span_ms, nullptr); });
  timed("epoll_pwait2", [&] { return epoll_pwait2(set, &event, 1, &relative, nullptr); });
  timed_waking("woken", std::bind_front(eventfd_write, counter, 1),
               [&] { return epoll_wait(set, &event, 1, -1); });
  say("data", static_cast<long>(event.data.u64));
  timed("edge_used", [&] { return epoll_wait(set, &event, 1, span_ms); });
}

void futexes() {
  int word = 0;
  const auto futex = [&](int operation, int value, const timespec* time) {
    return syscall(SYS_futex, &word, operation, value, time, nullptr, FUTEX_BITSET_MATCH_ANY);
  };
  timed("private", [&] { return futex(FUTEX_WAIT_PRIVATE, 0, &relative); });
  timed("shared", [&] { return futex(FUTEX_WAIT, 0, &relative); });
  timed_until("monotonic", CLOCK_MONOTONIC, [&](auto* at) { return futex(FUTEX_WAIT_BITSET, 0, at); });
  timed_until("realtime", CLOCK_REALTIME,
              [&](auto* at) { return futex(FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 0, at); });
  say("changed", futex(FUTEX_WAIT, 1, &relative));
  const auto wake_one = [&] {
    while (futex(FUTEX_WAKE, 1, nullptr) == 0) sleep_for(span);
  };
  timed_waking("woken", wake_one, [&] { return futex(FUTEX_WAIT, 0, nullptr); });
}

void condition_variables() {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  pthread_mutex_lock(&mutex);
  timed_until("timedwait", CLOCK_REALTIME,
              [&](auto* at) { return pthread_cond_timedwait(&condition, &mutex, at); });
  timed_until("clockwait", CLOCK_MONOTONIC,
              [&](auto* at) { return pthread_cond_clockwait(&condition, &mutex, CLOCK_MONOTONIC, at); });
  const auto notify = [&] {
    pthread_mutex_lock(&mutex);
    pthread_cond_signal(&condition);
    pthread_mutex_unlock(&mutex);
  };
  timed_waking("woken", notify, [&] { return pthread_cond_wait(&condition, &mutex); });
  pthread_mutex_unlock(&mutex);
}

void semaphores() {
  auto* semaphore = static_cast<sem_t*>(
      mmap(nullptr, sizeof(sem_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  sem_init(semaphore, 1, 0);
  timed_until("timedwait", CLOCK_REALTIME, [&](auto* at) { return sem_timedwait(semaphore, at); });
  timed_until("clockwait", CLOCK_MONOTONIC,
              [&](auto* at) { return sem_clockwait(semaphore, CLOCK_MONOTONIC, at); });
  timed("other_process", [&] {
    if (fork() != 0) return sem_wait(semaphore);
    sleep_for(span);
    _exit(sem_post(semaphore));
  });
  wait(nullptr);
}

void system_v_semaphores() {
  const int set = semget(IPC_PRIVATE, 1, 0600);
  sembuf down{0, -1, 0};
  sembuf up{0, 1, 0};
  timed("semtimedop", [&] { return semtimedop(set, &down, 1, &relative); });
  timed_waking("woken", std::bind_front(semop, set, &up, 1), [&] { return semop(set, &down, 1); });
  semctl(set, 0, IPC_RMID);
}

void timed_locks() {
  pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER;
  pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
  pthread_mutex_t inheriting;
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
  pthread_mutex_init(&inheriting, &attributes);
  pthread_mutex_lock(&plain);
  pthread_mutex_lock(&inheriting);
  pthread_rwlock_wrlock(&shared);
  const std::jthread contender([&] {
    timed_until("mutex", CLOCK_REALTIME, [&](auto* at) { return pthread_mutex_timedlock(&plain, at); });
    timed_until("clocklock", CLOCK_MONOTONIC,
                [&](auto* at) { return pthread_mutex_clocklock(&plain, CLOCK_MONOTONIC, at); });
    timed_until("reader", CLOCK_REALTIME, [&](auto* at) { return pthread_rwlock_timedrdlock(&shared, at); });
    timed_until("writer", CLOCK_REALTIME, [&](auto* at) { return pthread_rwlock_timedwrlock(&shared, at); });
    timed_until("inheriting", CLOCK_REALTIME,
                [&](auto* at) { return pthread_mutex_timedlock(&inheriting, at); });
  });
}

void signal_waits() {
  const sigset_t set = block(SIGUSR1);
  const auto send = std::bind_front(kill, getpid(), SIGUSR1);
  timed("sigtimedwait", [&] { return sigtimedwait(&set, nullptr, &relative); });
  timed_waking("sigwaitinfo", send, [&] { return sigwaitinfo(&set, nullptr); });
  const int descriptor = signalfd(-1, &set, 0);
  signalfd_siginfo info{};
  timed_waking("signalfd", send, [&] { return read(descriptor, &info, sizeof info); });
  say("signal", info.ssi_signo);
}

/// PostgreSQL's processes wake each other so.
void signal_file_for_all() {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  const int file = signalfd(-1, &all, SFD_NONBLOCK);
  pollfd watched{file, POLLIN};
  timed("nothing", [&] { return poll(&watched, 1, span_ms); });
  timed_waking("urgent", std::bind_front(kill, getpid(), SIGURG), [&] { return poll(&watched, 1, 20'000); });
  signalfd_siginfo info{};
  say("read", read(file, &info, sizeof info));
  say("signal", info.ssi_signo);
}

/// As nginx and editors do, it takes the signal only while it waits.
void window_changes() {
  static std::atomic<int> caught;
  signal(SIGWINCH, [](int) { ++caught; });
  sigset_t own{};
  const sigset_t none{};
  sigaddset(&own, SIGWINCH);
  sigprocmask(SIG_BLOCK, &own, nullptr);
  const auto send = std::bind_front(kill, getpid(), SIGWINCH);
  send();
  timed("blocked", [&] { return ppoll(nullptr, 0, &relative, &own); });
  say("caught", caught);
  say("pending", sigsuspend(&none));
  say("caught", caught);
  const timespec limit = as_timespec(too_long);
  timed_waking("later", send, [&] { return pselect(0, nullptr, nullptr, nullptr, &limit, &none); });
  send();
  say("caught", caught);
  sigprocmask(SIG_UNBLOCK, &own, nullptr);
  say("caught", caught);
  std::thread taker([] {
    while (caught < 4) sleep_for(millisecond);
  });
  sigprocmask(SIG_BLOCK, &own, nullptr);
  send();
  taker.join();
}

void message_queues() {
  const std::string name = "/libc_sweep." + std::to_string(getpid());
  mq_attr attributes{.mq_maxmsg = 1, .mq_msgsize = 1};
  const mqd_t queue = mq_open(name.c_str(), O_CREAT | O_EXCL | O_RDWR, 0600, &attributes);
  insist(queue != -1 && mq_unlink(name.c_str()) == 0, "make a message queue");
  char byte = 0;
  timed_until("empty", CLOCK_REALTIME,
              [&](auto* at) { return mq_timedreceive(queue, &byte, 1, nullptr, at); });
  timed_waking("woken", std::bind_front(mq_send, queue, "x", 1, 0),
               [&] { return mq_receive(queue, &byte, 1, nullptr); });
  say("send", mq_send(queue, "x", 1, 0));
  timed_until("full", CLOCK_REALTIME, [&](auto* at) { return mq_timedsend(queue, "x", 1, 0, at); });
}

void socket_timeouts() {
  // The kernel rounds these up to its tick, and 100 ms is a whole number of ticks at any rate.
  constexpr std::int64_t asked = 100 * millisecond;
  const auto limit = [](int descriptor, int option) {
    const timeval time{0, asked / microsecond};
    insist(setsockopt(descriptor, SOL_SOCKET, option, &time, sizeof time) == 0, "set a timeout");
  };
  std::array<int, 2> ends{};
  insist(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0, "make sockets");
  limit(ends[0], SO_RCVTIMEO);
  limit(ends[0], SO_SNDTIMEO);
  std::array<char, 4096> bytes{};
  timed("recv", std::bind_front(recv, ends[0], bytes.data(), 1, 0), asked);
  timed("read", std::bind_front(read, ends[0], bytes.data(), 1), asked);
  while (send(ends[0], bytes.data(), bytes.size(), MSG_DONTWAIT) > 0) {
  }
  timed("send", std::bind_front(send, ends[0], bytes.data(), bytes.size(), 0), asked);

  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  const sockaddr_in local{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  insist(bind(listener, reinterpret_cast<const sockaddr*>(&local), sizeof local) == 0 &&
             listen(listener, 1) == 0,
         "listen");
  limit(listener, SO_RCVTIMEO);
  timed("accept", std::bind_front(accept, listener, nullptr, nullptr), asked);
}

void standard_library() {
  std::promise<int> promise;
  std::future<int> future = promise.get_future();
  timed("wait_for", [&] { return future.wait_for(chrono_span); });
  timed("wait_until", [&] { return future.wait_until(std::chrono::system_clock::now() + chrono_span); });
  const auto fulfil = [&] { promise.set_value(7); };
  timed_waking("get", fulfil, [&] { return future.get(); });
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable condition;
  timed("condition", [&] { return condition.wait_for(lock, chrono_span, [] { return false; }); });
  std::binary_semaphore semaphore(0);
  timed("semaphore", [&] { return semaphore.try_acquire_for(chrono_span); });
}

void spins() {
  timed("on_the_clock", [] {
    for (const std::int64_t deadline = now() + span; now() < deadline;) {
    }
    return 0;
  });
  std::atomic<bool> done = false;
  const auto finish = [&] { done = true; };
  timed_waking("sched_yield", finish, [&] {
    while (!done) sched_yield();
    return 0;
  });
}

// Timers

void alarms() {
  catch_signal(SIGALRM);
  block(SIGALRM);
  say("none before", alarm(100));
  say("seconds left", alarm(0));
  const auto ring = [] {
    alarm(1);
    return suspend();
  };
  timed("alarm", ring, second);
  say("caught", signals_caught);
}

void interval_timers() {
  const sigset_t set = block(SIGALRM);
  const itimerval periodic{relative_us, relative_us};
  const auto three_periods = [&] {
    setitimer(ITIMER_REAL, &periodic, nullptr);
    for (int done = 0; done < 2; ++done) sigwaitinfo(&set, nullptr);
    return sigwaitinfo(&set, nullptr);
  };
  timed("periodic", three_periods, 3 * span);
  itimerval current{};
  getitimer(ITIMER_REAL, &current);
  say("interval", current.it_interval.tv_usec);
}

void processor_timers() {
  const Work work;
  for (const auto& [timer, number] : {std::pair{ITIMER_PROF, SIGPROF}, {ITIMER_VIRTUAL, SIGVTALRM}}) {
    catch_signal(number);
    signals_caught = 0;
    const itimerval once{{}, relative_us};
    setitimer(timer, &once, nullptr);
    sleep_for(2 * span);
    say("caught asleep", signals_caught);
    for (int done = 0; done < 100 && signals_caught == 0; ++done) work.compute(span);
    say("caught at work", signals_caught);
  }
}

timer_t make_timer(sigevent event, clockid_t clock = CLOCK_MONOTONIC) {
  timer_t timer{};
  insist(timer_create(clock, &event, &timer) == 0, "make a timer");
  return timer;
}

void arm(timer_t timer, timespec first = relative, int flags = 0) {
  const itimerspec once{{}, first};
  insist(timer_settime(timer, flags, &once, nullptr) == 0, "set a timer");
}

sigevent by_signal(int notification = SIGEV_SIGNAL) {
  return {.sigev_value = {.sival_int = 7}, .sigev_signo = SIGUSR1, .sigev_notify = notification};
}

void timer_with_signal() {
  const sigset_t set = block(SIGUSR1);
  timer_t timer = make_timer(by_signal(), CLOCK_REALTIME);
  siginfo_t info{};
  timed("relative", [&] {
    arm(timer);
    return sigwaitinfo(&set, &info);
  });
  say("from a timer", info.si_code == SI_TIMER);
  say("value", info.si_value.sival_int);
  timed_until("absolute", CLOCK_REALTIME, [&](auto* at) {
    arm(timer, *at, TIMER_ABSTIME);
    return sigwaitinfo(&set, nullptr);
  });
  arm(timer, as_timespec(too_long));
  say("delete", timer_delete(timer));
  say("delete again", timer_delete(timer));
}

void timer_overruns() {
  const sigset_t set = block(SIGUSR1);
  timer_t timer = make_timer(by_signal());
  const itimerspec periodic{relative, relative};
  timer_settime(timer, 0, &periodic, nullptr);
  sleep_for(4 * span + span / 2);
  say("signal", sigwaitinfo(&set, nullptr));
  say("overran three times", timer_getoverrun(timer) >= 3);
}

void timer_for_one_thread() {
  const std::jthread target([] {
    const sigset_t set = block(SIGUSR1);
    sigevent event = by_signal(SIGEV_THREAD_ID);
    event._sigev_un._tid = gettid();
    timer_t timer = make_timer(event);
    timed("signal", [&] {
      arm(timer);
      return sigwaitinfo(&set, nullptr);
    });
  });
}

sigevent by_thread(Pipe& pipe) {
  sigevent event{.sigev_value = {.sival_ptr = &pipe}, .sigev_notify = SIGEV_THREAD};
  event.sigev_notify_function = [](sigval value) { static_cast<Pipe*>(value.sival_ptr)->put(); };
  return event;
}

void timer_with_thread() {
  Pipe pipe;
  timer_t timer = make_timer(by_thread(pipe));
  timed("callback", [&] {
    arm(timer);
    return pipe.take();
  });
}

void timer_without_notice() {
  timer_t timer = make_timer({.sigev_notify = SIGEV_NONE});
  itimerspec left{};
  arm(timer, as_timespec(too_long));
  sleep_for(span);
  timer_gettime(timer, &left);
  say("counts down", nanoseconds(left.it_value) <= too_long - span && nanoseconds(left.it_value) > 0);
  arm(timer);
  sleep_for(2 * span);
  timer_gettime(timer, &left);
  say("left", nanoseconds(left.it_value));
}

void timer_descriptors() {
  const itimerspec once{{}, relative};
  std::uint64_t expiries = 0;
  for (const clockid_t clock : {CLOCK_REALTIME, CLOCK_MONOTONIC}) {
    const int timer = timerfd_create(clock, 0);
    timed("read", [&] {
      timerfd_settime(timer, 0, &once, nullptr);
      return read(timer, &expiries, sizeof expiries);
    });
    say("expiries", static_cast<long>(expiries));
    pollfd copy{dup(timer), POLLIN, 0};
    close(timer);
    timed_until("poll_a_copy", clock, [&](auto* at) {
      const itimerspec absolute{{}, *at};
      timerfd_settime(copy.fd, TFD_TIMER_ABSTIME, &absolute, nullptr);
      return poll(&copy, 1, -1);
    });
    const itimerspec off{};
    timerfd_settime(copy.fd, 0, &off, nullptr);
    timed("disarmed", [&] { return poll(&copy, 1, span_ms); });
  }
}

// Threads and processes

void threads() {
  timed("eight_at_once", [] {
    std::array<std::jthread, 8> sleepers;
    for (std::jthread& sleeper : sleepers) sleeper = std::jthread(sleep_for, span);
    return 0;
  });
  if (loop) std::thread(&Loop::prove, &*loop).join();
}

void cancellation() {
  using Body = void* (*)(void*);
  const std::array<Body, 3> bodies = {
      [](void*) -> void* { return sleep_for(too_long), nullptr; },
      [](void*) -> void* { return poll(nullptr, 0, -1), nullptr; },
      [](void*) -> void* { return Pipe().take(), nullptr; },
  };
  for (const Body body : bodies) {
    pthread_t thread{};
    pthread_create(&thread, nullptr, body, nullptr);
    void* result = nullptr;
    timed_until("timedjoin", CLOCK_REALTIME,
                [&](auto* at) { return pthread_timedjoin_np(thread, &result, at); });
    pthread_cancel(thread);
    const auto join = [&] { return pthread_join(thread, &result); };
    timed("join", join, 0);
    say("cancelled", result == PTHREAD_CANCELED);
  }
}

void forks() {
  const std::int64_t before = now();
  timed("child", [&] {
    return in_child([&] {
      sleep_for(span);
      _exit(now() >= before + span ? 7 : 1);
    });
  });
  timed("killed_asleep", [] {
    const pid_t child = fork();
    sleep_for(child == 0 ? too_long : span);
    if (child == 0) _exit(0);
    kill(child, SIGKILL);
    return status_of(child);
  });
}

void vfork_then_close() {
  // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork): what launchers do
  const pid_t child = vfork();
  if (child == 0) {
    for (int descriptor = 3; descriptor < 1024; ++descriptor) close(descriptor);
    execl("/bin/true", "true", nullptr);
    _exit(1);
  }
  // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  say("status", status_of(child));
}

void spawns() {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addclosefrom_np(&actions, 3);
  std::string program = "sleep";
  std::string time = std::to_string(span_ms / 1e3);
  const std::array<char*, 3> words = {program.data(), time.data(), nullptr};
  pid_t child = 0;
  timed("sleep", [&] {
    insist(posix_spawnp(&child, "sleep", &actions, nullptr, words.data(), environ) == 0, "spawn");
    return status_of(child);
  });
  say("missing", posix_spawn(&child, "/no/such/program", nullptr, nullptr, words.data(), environ));
  posix_spawn_file_actions_destroy(&actions);
}

const std::string shell_sleep = "sleep " + std::to_string(span_ms / 1e3);

void systems() {
  timed("system", [] { return std::system((shell_sleep + "; exit 7").c_str()); });
}

void popens() {
  std::array<char, 16> line{};
  timed("popen", [&] {
    FILE* output = popen((shell_sleep + "; echo hello | tr a-z A-Z").c_str(), "r");
    insist(output != nullptr && std::fgets(line.data(), line.size(), output) != nullptr, "read a command");
    return pclose(output);
  });
  std::fputs(line.data(), stdout);
}

void execs() {
  const std::array<const char*, 3> environment = {"WORD=hello", "PATH=/usr/bin:/bin", nullptr};
  const std::string script = shell_sleep + "; echo $WORD";
  say("missing", execle("/no/such/program", "program", nullptr, environment.data()));
  timed("execle", [&] {
    return in_child([&] { execle("/bin/sh", "sh", "-c", script.c_str(), nullptr, environment.data()); });
  });
  timed("alarm_survives", [] {
    return in_child([] {
      const itimerval once{{}, relative_us};
      setitimer(ITIMER_REAL, &once, nullptr);
      execlp("sleep", "sleep", "20", nullptr);
    });
  });
}

void asynchronous_io() {
  const Pipe source;
  Pipe notices;
  char byte = 0;
  aiocb request{
      .aio_fildes = source.out(), .aio_buf = &byte, .aio_nbytes = 1, .aio_sigevent = by_thread(notices)};
  const aiocb* const list = &request;
  say("aio_read", aio_read(&request));
  timed("aio_suspend", [&] { return aio_suspend(&list, 1, &relative); });
  timed_waking("callback", std::bind_front(&Pipe::put, source), [&] { return notices.take(); });
  say("aio_return", aio_return(&request));
  say("byte", byte);
}

/// A container may forbid it.
void io_uring() {
  io_uring_params setup{};
  const long ring = syscall(SYS_io_uring_setup, 1, &setup);
  say("ring", ring >= 0);
  if (ring < 0) return;
  const auto map = [ring](off_t part) {
    return mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, static_cast<int>(ring), part);
  };
  const Pipe source;
  *static_cast<io_uring_sqe*>(map(IORING_OFF_SQES)) = {
      .opcode = IORING_OP_POLL_ADD, .fd = source.out(), .poll32_events = POLLIN};
  static_cast<std::uint32_t*>(map(IORING_OFF_SQ_RING))[setup.sq_off.tail / sizeof(std::uint32_t)] = 1;
  const auto enter = [ring](int submitted, const timespec& limit) {
    sigset_t all;
    sigfillset(&all);
    const io_uring_getevents_arg argument{.sigmask = reinterpret_cast<std::uintptr_t>(&all),
                                          .sigmask_sz = 8,
                                          .ts = reinterpret_cast<std::uintptr_t>(&limit)};
    return syscall(SYS_io_uring_enter, ring, submitted, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG,
                   &argument, sizeof argument);
  };
  timed("submitted", [&] { return enter(1, relative); });
  timed("nothing", [&] { return enter(0, relative); });
  timed_waking("ready", std::bind_front(&Pipe::put, source), [&] { return enter(0, as_timespec(too_long)); });
}

// Signals

/// Runs what may need a trap of its own: a clock, the cycle counter, a sleep and the device.
void use_everything() {
#ifdef __x86_64__
  say("cycles", __builtin_ia32_rdtsc() > 0);
#endif
  timed("sleep", [] { return nanosleep(&relative, nullptr); });
  if (loop) loop->prove();
}

void all_signals_blocked() {
  sigset_t set;
  sigfillset(&set);
  pthread_sigmask(SIG_SETMASK, &set, nullptr);
  use_everything();
  std::thread(use_everything).join();
  pthread_sigmask(SIG_SETMASK, nullptr, &set);
  for (const int number : {SIGSEGV, SIGSYS, SIGALRM}) say("still blocked", sigismember(&set, number));
}

void all_signals_reset() {
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  use_everything();
  say("child dies of its fault", WTERMSIG(in_child([] { raise(SIGSEGV); })));
}

void own_fault_handlers() {
  static sigjmp_buf recovery;
  static std::array<char, 1 << 18> stack;
  const stack_t alternate{stack.data(), 0, stack.size()};
  say("sigaltstack", sigaltstack(&alternate, nullptr));
  struct sigaction action {};
  struct sigaction before {};
  action.sa_handler = [](int) { siglongjmp(recovery, 1); };
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGSEGV, &action, &before);
  say("default before", before.sa_handler == SIG_DFL);
  catch_signal(SIGSYS);
  use_everything();
  void* forbidden = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (sigsetjmp(recovery, 1) == 0) {
    *static_cast<volatile char*>(forbidden) = 1;
  } else {
    std::puts("recovered");
  }
  raise(SIGSYS);
  say("caught", signals_caught);
}

void restarted_calls() {
  const Pipe pipe;
  const auto interrupt = std::bind_front(pthread_kill, pthread_self(), SIGUSR1);
  catch_signal(SIGUSR1);
  timed_waking("interrupted", interrupt, [&] { return pipe.take(); });
  catch_signal(SIGUSR1, SA_RESTART);
  const auto interrupt_then_write = [&] {
    interrupt();
    sleep_for(span);
    pipe.put();
  };
  const std::jthread writer([&] {
    sleep_for(span);
    interrupt_then_write();
  });
  say("restarted", pipe.take());
  say("caught", signals_caught);
}

void sleep_in_a_handler() {
  signal(SIGUSR1, [](int) { sleep_for(span); });
  timed("raise", [] { return raise(SIGUSR1); });
}

// Descriptors

void file_locks() {
  const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("locked", 0));
  const int holder = open(path.c_str(), O_RDWR);
  const int waiter = open(path.c_str(), O_RDWR);
  say("flock", flock(holder, LOCK_EX));
  const auto release = [holder] {
    close(holder);
    sleep_for(span);
  };
  timed_waking("flock", release, [waiter] { return flock(waiter, LOCK_EX); });
}

void dups() {
  const int original = device_descriptor();
  for (const bool by_fcntl : {false, true}) {
    const int copy = by_fcntl ? fcntl(original, F_DUPFD_CLOEXEC, 100) : dup(original);
    say("close", close(original));
    say("put back", dup2(copy, original) == original);
    say("close the copy", close(copy));
    if (loop) loop->prove();
  }
}

void dup2_over_a_copy() {
  const Pipe pipe;
  const int copy = dup(device_descriptor());
  say("dup2", dup2(pipe.in(), copy) == copy);
  say("write", write(copy, "x", 1));
  say("read", pipe.take());
  for (int number = above_the_device(); number < 1024; ++number)
    insist(dup2(STDOUT_FILENO, number) == number && close(number) == 0, "take a number");
  use_everything();
}

/// Closes all above the device's descriptors here, and all above standard error in a child.
void close_many(void (*close_from)(int)) {
  const Pipe pipe;
  const int high = fcntl(pipe.in(), F_DUPFD, 200);
  close_from(above_the_device());
  say("closed", fcntl(high, F_GETFD));
  use_everything();
  timed("child", [&] {
    return in_child([&] {
      close_from(3);
      for (int made = 0; made < 8; ++made) {
        const Pipe reusing;
        reusing.put();
        say("number", reusing.out());
        say("read", reusing.take());
      }
      sleep_for(span);
    });
  });
}

void close_ranges() {
  close_many([](int first) { say("close_range", close_range(first, ~0U, 0)); });
}

void closefroms() { close_many(closefrom); }

void device_files() {
  int devices = 0;
  if (ibv_device** list = ibv_get_device_list(&devices)) ibv_free_device_list(list);
  for (const char* pattern : {"/sys/class/infiniband/*", "/sys/class/infiniband/*/ports/1/state",
                              "/sys/class/infiniband_verbs/uverbs*", "/dev/infiniband/uverbs*"}) {
    glob_t found{};
    glob(pattern, 0, nullptr, &found);
    say(pattern, std::cmp_greater_equal(found.gl_pathc, devices));
    globfree(&found);
  }
  std::error_code absent;
  const std::filesystem::directory_iterator entries("/sys/class/infiniband", absent);
  say("one entry for each device", std::distance(entries, {}) == devices);
}

// The tests read the names from this table.
const std::map<std::string, void (*)()> cases = {
    {"sleeps", sleeps},
    {"interrupted_sleep", interrupted_sleep},
    {"poll", polls},
    {"ppoll", ppolls},
    {"select", selects},
    {"epoll", epolls},
    {"futex", futexes},
    {"condition_variables", condition_variables},
    {"semaphores", semaphores},
    {"system_v_semaphores", system_v_semaphores},
    {"timed_locks", timed_locks},
    {"signal_waits", signal_waits},
    {"signalfd", signal_file_for_all},
    {"sigwinch", window_changes},
    {"message_queues", message_queues},
    {"socket_timeouts", socket_timeouts},
    {"standard_library", standard_library},
    {"spins", spins},
    {"alarm", alarms},
    {"setitimer", interval_timers},
    {"processor_timers", processor_timers},
    {"timer_with_signal", timer_with_signal},
    {"timer_overruns", timer_overruns},
    {"timer_for_one_thread", timer_for_one_thread},
    {"timer_with_thread", timer_with_thread},
    {"timer_without_notice", timer_without_notice},
    {"timerfd", timer_descriptors},
    {"threads", threads},
    {"pthread_cancel", cancellation},
    {"fork", forks},
    {"vfork_then_close", vfork_then_close},
    {"posix_spawn", spawns},
    {"system", systems},
    {"popen", popens},
    {"exec", execs},
    {"aio_read", asynchronous_io},
    {"io_uring", io_uring},
    {"all_signals_blocked", all_signals_blocked},
    {"all_signals_reset", all_signals_reset},
    {"own_fault_handlers", own_fault_handlers},
    {"restarted_calls", restarted_calls},
    {"sleep_in_a_handler", sleep_in_a_handler},
    {"file_locks", file_locks},
    {"dup", dups},
    {"dup2", dup2_over_a_copy},
    {"close_range", close_ranges},
    {"closefrom", closefroms},
    {"glob", device_files},
};

}  // namespace

int main(int count, char** arguments) {
  insist(count > 1 && cases.contains(arguments[1]), "find the case");
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  if (count > 2) loop.emplace().prove();
  cases.at(arguments[1])();
  if (loop) loop->prove();
  std::puts("done");
}
