#include "emul/verbs/presence.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <climits>

namespace weft {
namespace {

using namespace std::chrono_literals;
using channel::Page;

/// Processor time without a call, after which a process is taken to be waiting for the fabric.
constexpr auto computing_grace = 20ms;
/// For one that waits by spinning, it shrinks to this.
constexpr auto spinning_grace = 60us;
/// A longer gap between probes may be a pause of the whole machine.
constexpr WallClock::duration longest_step = 2ms;
constexpr auto probe_interval = 25us;
/// How long one probe that found a process asleep is believed.
constexpr auto sleep_trusted = 1ms;
/// Whatever a program does with the shared page, it cannot stop the lab.
constexpr auto longest_hold = 2s;
/// After this many writes that drew no reaction, a process is evidently not watching for them.
constexpr unsigned writes_to_watch = 16;
/// After this many holds that it ended by itself, a process has evidently stopped spinning.
constexpr unsigned holds_to_trust = 16;

}  // namespace

Presence::Presence(Node& host, pid_t process, std::uint64_t tsc_khz, std::function<bool()> has_traffic)
    : host_(host),
      file_(sizeof(Page)),
      memory_(file_, sizeof(Page)),
      probe_(process),
      origin_(host.now()),
      grace_(computing_grace),
      alarm_(host.clock(), [this, has_traffic = std::move(has_traffic)] {
        if (page().in_flight != 0 && !has_traffic()) page().in_flight = 0;
        publish_time();
        wake();
        await();
      }) {
  page().tsc_khz = tsc_khz;
}

void Presence::publish_time() {
  if (frozen_) origin_ = host_.now() - published_;
  const Time own = host_.now() - origin_;
  if (own == published_) return;
  std::uint64_t unread = 2 * published_.count();
  if (!std::exchange(leaping_, false)) {
    page().clock.store(2 * own.count(), std::memory_order_release);
  } else if (!page().clock.compare_exchange_strong(unread, 2 * own.count())) {
    // It woke and read its clock just now, perhaps to start a measurement. It sits this leap out.
    origin_ = host_.now() - published_;
    return;
  }
  published_ = own;
}

void Presence::tick() {
  // One that woke by itself and looked at its clock may be starting a measurement.
  const bool unwatched = !awaited_ && !stocked_ && !outwaited_at_ && (!parked() || has_rung());
  const bool in_lull = std::exchange(leaping_, leaping_ || unwatched);
  const Time origin = origin_;
  publish_time();
  if (!unwatched || !has_read_clock()) return;
  sat_out_ = in_lull || frozen_ ? Time{} : origin_ - origin;
  await();
}

void Presence::wake() {
  page().news = ++news_;
  if (page().sleepers != 0) syscall(SYS_futex, &page().news, FUTEX_WAKE, INT_MAX);
}

void Presence::await() {
  if (!awaited_) awaited_since_ = WallClock::now();
  awaited_ = fresh_ = true;
  asleep_ = leaping_ = false;
  set_stocked(false);
  host_.world().scheduler.interrupt();
}

void Presence::on_remote_write() {
  if (parked()) {
    wake();
    return await();
  }
  if (asleep_) {
    const WallClock::time_point now = WallClock::now();
    if (now > next_probe_ + sleep_trusted) probe(now);
  }
  if (asleep_) return;
  wake();
  if (ignored_writes_++ < writes_to_watch) await();
}

void Presence::note_progress() {
  fresh_ = true;
  asleep_ = leaping_ = false;
  ignored_writes_ = 0;
  sat_out_ = {};
  // It went on with nothing new from the fabric, so it was only busy.
  if (outwaited_at_ != news_) return;
  outwaited_at_.reset();
  grace_ = std::min<WallClock::duration>(8 * grace_, computing_grace);
}

void Presence::take_harvests() {
  if (std::exchange(harvests_, page().harvests.load()) != harvests_) note_progress();
}

void Presence::probe(WallClock::time_point now) {
  page().clock &= ~Page::clock_read;
  const ThreadProbe::Sample sample = probe_.sample(now);
  // A thread that waits for the engine's reply is not asleep by choice.
  asleep_ = !sample.runnable && page().calling == 0 && !parked() && !has_read_clock();
  quiet_ =
      std::exchange(fresh_, false) || !sample.runnable ? 0s : quiet_ + std::min(sample.ran, longest_step);
  next_probe_ = now + probe_interval;
}

bool Presence::holds_time(WallClock::time_point now) {
  if (!awaited_) return false;
  take_harvests();
  if (!parked() && now >= std::max(next_probe_, awaited_since_ + probe_interval)) probe(now);
  // What it posted just before it stopped has yet to be fetched.
  awaited_ = (!parked() && !asleep_) || has_rung();

  if (awaited_ && ((!fresh_ && quiet_ >= grace_) || now - awaited_since_ >= longest_hold)) {
    awaited_ = false;
    outwaited_at_ = news_;
    holds_ended_early_ = 0;
    grace_ = std::max<WallClock::duration>(grace_ / 4, spinning_grace);
  }
  if (!awaited_) end_hold();
  return awaited_;
}

void Presence::end_hold() {
  awaited_ = false;
  if (++holds_ended_early_ > holds_to_trust) {
    outwaited_at_.reset();
    grace_ = computing_grace;
  }
  origin_ -= std::exchange(sat_out_, {});
  track_alarm();
}

bool Presence::forbids_leap(WallClock::time_point now) {
  if (parked()) return false;
  take_harvests();
  probe(now);
  leaping_ = asleep_;
  return !asleep_ && quiet_ < computing_grace;
}

bool Presence::prepare_to_sleep() {
  page().engine_asleep = 1;
  const bool released = awaited_ && parked();
  if (released && !has_rung()) end_hold();
  return !has_rung() && !released;
}

void Presence::track_alarm() {
  const std::uint64_t wake_at = parked() && !frozen_ ? page().wake_at.load() : 0;
  const Time delay = Time(wake_at) - published_;
  if (wake_at == 0 || delay > 1h || delay < -1h) {
    alarm_.cancel();
  } else if (!alarm_.armed()) {
    alarm_.arm(origin_ + Time(wake_at));
  }
}

}  // namespace weft
