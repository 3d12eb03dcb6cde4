#pragma once

#include <deque>

#include "dataplane/port/capture.hpp"
#include "emul/engine/output_folder.hpp"
#include "emul/lab/fabric.hpp"
#include "emul/report/json.hpp"
#include "emul/report/outcome.hpp"

namespace weft {

/// Writes a run's files: captures and the log as it goes, the rest at its end.
class Recorder {
 public:
  /// `captures` holds "node", "node:port" or "all".
  Recorder(const std::string& folder, const Lab& lab, const std::vector<std::string>& captures);

  void start_captures(Fabric& fabric);
  void finish(const Json& results, const Json& run, const Json& picture,
              const std::vector<ProgramResult>& programs);

 private:
  std::vector<std::string> file_names() const;

  const Lab& lab_;
  std::map<PortId, std::string> capture_names_;
  OutputFolder folder_;
  std::deque<Capture> captures_;
};

/// Sends warnings to standard error, and news too if asked. A Recorder adds a file that gets everything.
void start_logging(bool with_news = false);

}  // namespace weft
