#include "dataplane/port/capture.hpp"

#include <pcap/pcap.h>

#include "dataplane/core/error.hpp"
#include "dataplane/wire/codec.hpp"

namespace weft {

Capture::Capture(std::string path)
    : path_(std::move(path)),
      format_(pcap_open_dead_with_tstamp_precision(DLT_EN10MB, UINT16_MAX, PCAP_TSTAMP_PRECISION_NANO),
              pcap_close),
      file_(pcap_dump_open(format_.get(), path_.c_str()), pcap_dump_close) {
  if (!file_) throw MachineError(std::string("cannot write a capture: ") + pcap_geterr(format_.get()));
}

void Capture::write(Time at, const Packet& packet) {
  frame_.resize(encoded_size(packet));
  encode(packet, frame_.data());
  const std::int64_t ns = std::chrono::duration_cast<std::chrono::nanoseconds>(at).count();
  const auto size = static_cast<bpf_u_int32>(frame_.size());
  const pcap_pkthdr header{{ns / 1'000'000'000, ns % 1'000'000'000}, size, size};
  pcap_dump(reinterpret_cast<u_char*>(file_.get()), &header, frame_.data());
}

void Capture::flush() {
  if (pcap_dump_flush(file_.get()) != 0 || std::ferror(pcap_dump_file(file_.get())) != 0)
    throw_errno("write " + path_);
}

}  // namespace weft
