#include "emul/cli/manuals.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "emul/cli/commands.hpp"

namespace weft {
namespace {

std::vector<const CLI::App*> commands_of(const CLI::App& program) {
  return program.get_subcommands([](const CLI::App* /*command*/) { return true; });
}

std::string roff(const std::string& text) {
  std::string escaped = "\\&";
  for (const char letter : text)
    escaped += letter == '-' ? "\\-" : letter == '\\' ? "\\e" : std::string(1, letter);
  return escaped;
}

std::string manual_entry(const CLI::App& command) {
  std::string usage = "weft " + command.get_name();
  std::string options;
  for (const CLI::Option* option : command.get_options()) {
    if (option == command.get_help_ptr()) continue;
    if (option->get_positional())
      usage += fmt::format(fmt::runtime(option->get_required() ? " {}" : " [{}]"), option->get_name(true));
    const std::string kind = option->get_type_name();
    const std::string name = option->get_name(option->get_positional(), !option->get_positional());
    if (!option->get_description().empty())
      options += fmt::format(".TP\n.B {}\n{}\n", roff(name + " " + kind.substr(0, kind.find(":INT"))),
                             roff(option->get_description()));
  }
  return fmt::format(".SS {}\n{}.\n{}", roff(usage), roff(command.get_description()), options);
}

}  // namespace

std::string manual_page(const CLI::App& program) {
  std::string page = fmt::format(R"(.TH WEFT 1 "" "weft {}"
.SH NAME
weft \- run RDMA programs across an emulated lossless fabric
.SH SYNOPSIS
.B weft
.I COMMAND
[\fIOPTION\fR]...
.SH DESCRIPTION
{}
A lab is a YAML file.
\fBrun\fR, \fBup\fR, \fBverify\fR, \fBcompare\fR and \fBsweep\fR execute a lab's programs as you.
\fBcheck\fR and \fBimport\fR do not.
.SH COMMANDS
)",
                                 WEFT_VERSION, roff(program.get_description()));
  for (const CLI::App* command : commands_of(program)) page += manual_entry(*command);
  return page + fmt::format(R"(.SH EXIT STATUS
{}
.SH FILES
Under the installation's prefix, such as /usr:
.TP
.I share/weft/topologies
Example labs and a course
.TP
.I share/weft/lab.schema.json
A JSON Schema of lab files, for editors
.TP
.I share/doc/weft
The manual
)",
                            roff(program.get_footer()));
}

std::string bash_completion(const CLI::App& program) {
  std::string names;
  std::string cases;
  for (const CLI::App* command : commands_of(program)) {
    names += command->get_name() + " ";
    std::string flags;
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& name : option->get_lnames()) flags += " --" + name;
    }
    cases += fmt::format("    {}) words=\"{}\" ;;\n", command->get_name(), flags.substr(1));
  }
  return fmt::format(R"sh(_weft() {{
  local typed=${{COMP_WORDS[COMP_CWORD]}} words=
  if ((COMP_CWORD == 1)); then
    words="{}--help --version"
  elif [[ $typed == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  elif [[ ${{COMP_WORDS[COMP_CWORD - 1]}} == show ]]; then
    words="{}"
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}}
complete -o default -F _weft weft
)sh",
                     names, cases, fmt::join(show_topics(), " "));
}

}  // namespace weft
