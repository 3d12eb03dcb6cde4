#include <fmt/core.h>

#include <filesystem>

#include "control/lab/document.hpp"
#include "emul/cli/commands.hpp"
#include "emul/engine/output_folder.hpp"
#include "emul/report/page.hpp"

namespace weft {

int report(const Arguments& arguments) {
  for (const char* name : {"picture.json", "compare.json", "sweep.json"}) {
    const std::string source = arguments.out + "/" + name;
    if (!std::filesystem::exists(source)) continue;
    const Json data = Json::parse(read_text_file(source), nullptr, false);
    if (!data.is_object() || !data.contains("summary"))
      throw InputError(source + " is damaged; run the lab again");
    const std::string target = arguments.out + "/report.html";
    if (std::filesystem::exists(target) &&
        read_text_file(target).find("<title>Weft</title>") == std::string::npos)
      throw InputError(target + " is not one of Weft's, and would be overwritten");
    write_whole_file(target, report_page(data));
    fmt::print("{}\n", target);
    return exit_code::passed;
  }
  throw InputError(arguments.out + " holds no run; give a folder that --out has written");
}

}  // namespace weft
