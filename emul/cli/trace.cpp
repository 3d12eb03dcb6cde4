#include "emul/report/trace.hpp"

#include <fmt/core.h>

#include "emul/cli/lab_argument.hpp"
#include "emul/engine/control.hpp"
#include "emul/lab/emulation.hpp"
#include "emul/report/table.hpp"

namespace weft {

int trace(const Arguments& arguments) {
  Json rows;
  if (arguments.file.empty()) {
    rows = request(
        find_running_lab(arguments.lab),
        {{"command", "trace"}, {"from", arguments.node}, {"to", arguments.what}, {"qp", arguments.qp}});
  } else {
    const Lab lab = load_lab_argument(arguments);
    Emulation emulation(lab);
    emulation.boot();
    emulation.begin();
    rows = trace_path(emulation.fabric(), arguments.node, arguments.what, arguments.qp);
  }
  fmt::print("{}", arguments.json ? to_text(rows) : format_table(rows));
  return rows.back()["why"] == "delivered" ? exit_code::passed : exit_code::failed;
}

}  // namespace weft
