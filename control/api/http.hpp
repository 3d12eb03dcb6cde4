#pragma once

#include <functional>
#include <optional>
#include <string>

namespace weft {

struct HttpReply {
  std::string type;
  std::string body;
};

/// Answers GET requests until a signal comes. `where` is "PORT", which means loopback, or "ADDRESS:PORT".
/// Port 0 takes a free one, and `listening` is told which.
void serve_http(const std::string& where, const std::function<void(const std::string& address)>& listening,
                const std::function<std::optional<HttpReply>(const std::string& path)>& answer);

}  // namespace weft
