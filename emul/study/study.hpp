#pragma once

#include <string>
#include <vector>

#include "emul/report/json.hpp"

namespace weft {

/// Many runs that differ in their labs, settings and seeds.
struct StudyPlan {
  std::vector<std::string> files;
  std::vector<std::string> overrides;
  /// Each is "dotted.path=a,b,c". Without any, the labs' own `variants` count.
  std::vector<std::string> axes;
  /// Terms over the results. Without any, the usual ones for the lab's traffic.
  std::vector<std::string> metrics;
  unsigned seeds = 1;
  unsigned jobs = 1;
  std::string timeout;
  /// Where each run's row is kept, so that it need not run again. May be empty.
  std::string cache;
  /// Of runs that several processes share out, this one takes those at `share` modulo `shares`.
  unsigned share = 0;
  unsigned shares = 1;
};

/// A row for each run: `lab`, `variant`, each axis, `seed`, `passed`, `failures` and `metrics`. Those of
/// other shares are null.
Json run_study(const StudyPlan& plan);

/// For each lab and variant: how many runs `passed`, and each metric's mean, least and greatest value.
Json summarise_study(const Json& rows);

}  // namespace weft
