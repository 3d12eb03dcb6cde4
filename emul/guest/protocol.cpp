#include "emul/guest/protocol.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace weft::guest {
namespace {

constexpr std::uint32_t largest_message = 4 << 20;

struct Header {
  std::uint32_t command;
  Type type;
  std::uint32_t size;
};

bool read_exactly(int descriptor, void* into, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor, static_cast<char*>(into) + done, size - done));
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

}  // namespace

bool write_all(int descriptor, const std::string& data) {
  for (std::size_t done = 0; done < data.size();) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor, data.data() + done, data.size() - done));
    if (count < 0) return false;
    done += count;
  }
  return true;
}

std::string read_some(int descriptor) {
  std::array<char, 16384> block;
  const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor, block.data(), block.size()));
  return {block.data(), count > 0 ? static_cast<std::size_t>(count) : 0};
}

Stream::~Stream() { close(descriptor_); }

bool Stream::send(const Message& message) {
  const Header header{message.command, message.type, static_cast<std::uint32_t>(message.data.size())};
  const std::lock_guard lock(sending_);
  return write_all(descriptor_,
                   std::string(reinterpret_cast<const char*>(&header), sizeof header) + message.data);
}

std::optional<Message> Stream::receive() const {
  Header header{};
  if (!read_exactly(descriptor_, &header, sizeof header) || header.size > largest_message)
    return std::nullopt;
  Message message{header.command, header.type, std::string(header.size, '\0')};
  if (!read_exactly(descriptor_, message.data.data(), header.size)) return std::nullopt;
  return message;
}

int broker_socket(const std::string& folder, bool listening) {
  sockaddr_un address{.sun_family = AF_UNIX};
  (folder + "/guest").copy(address.sun_path, sizeof address.sun_path - 1);
  const auto* name = reinterpret_cast<const sockaddr*>(&address);
  const int opened = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const bool done = listening ? bind(opened, name, sizeof address) == 0 && listen(opened, SOMAXCONN) == 0
                              : connect(opened, name, sizeof address) == 0;
  return done ? opened : -1;
}

}  // namespace weft::guest
