#pragma once

#include <functional>

#include "emul/report/json.hpp"
#include "emul/report/vendor_views.hpp"

namespace weft {

/// The engine's side of `weft cli`. The client keeps its own place in the modes, and sends it with each line.
class Console {
 public:
  /// Gives a switch the commands that make its configuration of the lab file's, or throws.
  using Apply = std::function<void(const std::string& node, const std::string& commands)>;

  /// A request has `node`, `headers`, `skipping`, and a `line` to run or to `help` with.
  Json serve(const Emulation& emulation, const Json& request, const Apply& apply);

 private:
  VendorViews views_;
};

}  // namespace weft
