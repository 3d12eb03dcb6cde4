#pragma once

#include "control/lab/value.hpp"
#include "dataplane/core/random.hpp"

namespace weft {

/// Flow sizes from points of a cumulative distribution, with straight lines between them.
class SizeDistribution {
 public:
  /// A list of [size, share] pairs. The last share is the whole: 1, or 100.
  explicit SizeDistribution(const Value& points);

  /// Turns a file with a size and a share on each line into such a list.
  static Value read_text(std::string text, const std::string& path);

  double mean() const;
  Bytes draw(Random& random) const;

 private:
  struct Point {
    double size;
    double share;
  };
  std::vector<Point> points_;
};

}  // namespace weft
