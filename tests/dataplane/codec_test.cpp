#include "dataplane/wire/codec.hpp"

#include <gtest/gtest.h>
#include <pcap/pcap.h>

#include <filesystem>

namespace weft {
namespace {

using Frame = std::vector<std::uint8_t>;

const std::string captures = WEFT_SOURCE "/tests/reference/rxe/";

std::vector<Frame> frames_in(const std::string& path) {
  std::array<char, PCAP_ERRBUF_SIZE> error{};
  const std::unique_ptr<pcap_t, void (*)(pcap_t*)> file(pcap_open_offline(path.c_str(), error.data()),
                                                        pcap_close);
  std::vector<Frame> frames;
  pcap_pkthdr header{};
  while (const u_char* bytes = pcap_next(file.get(), &header))
    frames.emplace_back(bytes, bytes + header.caplen);
  return frames;
}

/// From the fields alone.
Frame encoded(Packet packet) {
  packet.frame = nullptr;
  Frame frame(encoded_size(packet), 0xAA);
  encode(packet, frame.data());
  return frame;
}

TEST(Codec, RoundTripsEveryFrameOfKernelSoftRoceByteForByte) {
  std::size_t count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(captures)) {
    if (entry.path().extension() != ".pcap") continue;
    for (Frame& frame : frames_in(entry.path())) {
      Packet packet;
      ASSERT_EQ(decode(frame, packet), std::nullopt) << entry.path();
      ASSERT_EQ(packet.kind, PacketKind::rdma);
      ASSERT_TRUE(has_good_icrc(packet));
      ASSERT_NE(packet.transport.info().family, Family::unknown);
      ASSERT_EQ(encoded(packet), frame) << entry.path();
      ++count;
    }
  }
  EXPECT_EQ(count, 370);
}

TEST(Codec, ReadsAWritesFieldsAsTheCommandThatMadeItSetThem) {
  Frame frame = frames_in(captures + "rc_write.pcap").front();
  Packet packet;
  decode(frame, packet);
  EXPECT_EQ(op_of(packet.transport.opcode), Op::write_first);
  EXPECT_EQ(packet.transport.length, 8192);
  EXPECT_EQ(packet.body_bytes, 1024);
  EXPECT_EQ(packet.ip.tos, 106);
  EXPECT_EQ(to_string(packet.ip.source), "10.77.0.2");
  EXPECT_EQ(packet.wire_bytes(), 1024 + 82 + 16);
}

TEST(Codec, TheIcrcIgnoresWhatASwitchMayChangeAndCatchesTheRest) {
  Frame frame = frames_in(captures + "rc_write.pcap").front();
  Packet packet;
  decode(frame, packet);
  packet.ip.tos |= 3;
  --packet.ip.ttl;
  Frame forwarded = encoded(packet);
  EXPECT_TRUE(std::equal(frame.end() - 4, frame.end(), forwarded.end() - 4));
  refresh_frame(packet, frame.data());
  EXPECT_EQ(frame, forwarded);
  frame[200] ^= 1;
  EXPECT_FALSE(has_good_icrc(packet));
}

TEST(Codec, EveryTruncationIsMalformed) {
  Frame frame = frames_in(captures + "rc_atomic.pcap").front();
  for (std::size_t size = 0; size < frame.size(); ++size) {
    Packet packet;
    EXPECT_EQ(decode({frame.data(), size}, packet), DropReason::malformed) << size;
  }
}

TEST(Codec, WritesAPauseFrameAsIeee8021QbbLaysItOut) {
  Packet packet{.kind = PacketKind::pause,
                .ether_type = EtherType::mac_control,
                .destination_mac = Mac::pause,
                .source_mac = Mac{0x0257'0000'0009}};
  packet.pause = {.priorities = only(3), .quanta = {0, 0, 0, 0x1234}};
  packet.set_frame_size();
  Frame expected{0x01, 0x80, 0xC2, 0, 0,    1, 0x02, 0x57, 0, 0, 0, 9,    0x88,
                 0x08, 0x01, 0x01, 0, 0x08, 0, 0,    0,    0, 0, 0, 0x12, 0x34};
  expected.resize(60);
  EXPECT_EQ(encoded(packet), expected);
  Packet read;
  EXPECT_EQ(decode(expected, read), std::nullopt);
  EXPECT_EQ(read.pause.quanta, packet.pause.quanta);
}

TEST(Psn, DistancesTakeTheShorterWayRoundTheWrap) {
  EXPECT_EQ((Psn(0xFFFFFF) + 2).value(), 1);
  EXPECT_EQ(Psn(1) - Psn(0xFFFFFF), 2);
  EXPECT_EQ(Psn(0xFFFFFF) - Psn(1), -2);
}

}  // namespace
}  // namespace weft
