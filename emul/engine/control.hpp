#pragma once

#include "control/api/registry.hpp"
#include "emul/host/entrance.hpp"
#include "emul/report/json.hpp"

// The control socket carries one JSON request and one JSON reply, a line each. These are the
// client's side; the errors that the engine met are thrown again here.

namespace weft {

Json request(const RunningLab& lab, const Json& question);
/// "status", "results", "wires", or what live_view() takes.
Json request_view(const RunningLab& lab, const std::string& view);
Entrance request_entrance(const RunningLab& lab, const std::string& host);
/// Each is "dotted.path=value". They take effect together, or not at all.
void request_change(const RunningLab& lab, const std::vector<std::string>& settings);
/// Returns once the lab has ended. `out` may be empty.
void request_stop(const RunningLab& lab, const std::string& out);

}  // namespace weft
