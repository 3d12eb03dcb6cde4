#include "emul/engine/control.hpp"

#include <spdlog/spdlog.h>

#include <filesystem>

#include "control/api/client.hpp"
#include "control/lab/document.hpp"
#include "control/lab/loader.hpp"
#include "control/lab/sections.hpp"
#include "control/lab/text.hpp"
#include "control/topology/names.hpp"
#include "emul/engine/engine.hpp"
#include "emul/report/live_views.hpp"
#include "emul/report/trace.hpp"

namespace weft {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Entrance, host, user_namespace, pid_namespace, network_namespace,
                                   ipc_namespace, shared_memory, lab_folder, fixed_addresses, preload, tools,
                                   prefix, environment, defaults)

Json request(const RunningLab& lab, const Json& question) {
  const Json reply = Json::parse(ask(lab, to_line(question)));
  if (reply.contains("input_error")) throw InputError(reply["input_error"].get<std::string>());
  if (reply.contains("machine_error")) throw MachineError(reply["machine_error"].get<std::string>());
  return reply.at("result");
}

Json request_view(const RunningLab& lab, const std::string& view) {
  return request(lab, {{"command", "show"}, {"view", view}});
}

Entrance request_entrance(const RunningLab& lab, const std::string& host) {
  return nlohmann::json(request(lab, {{"command", "enter"}, {"host", host}})).get<Entrance>();
}

void request_change(const RunningLab& lab, const std::vector<std::string>& settings) {
  request(lab, {{"command", "set"}, {"settings", settings}});
}

void request_stop(const RunningLab& lab, const std::string& out) {
  request(lab, {{"command", "stop"}, {"out", out.empty() ? out : std::filesystem::absolute(out).string()}});
  lab.await_end();
}

std::string Engine::answer(const std::string& line) {
  const auto shallow = [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    return depth < 8 ? true : throw InputError("the request nests too deeply");
  };
  try {
    return to_line({{"result", serve(Json::parse(line, shallow))}});
  } catch (const InputError& error) {
    return to_line({{"input_error", error.what()}});
  } catch (const Json::exception& error) {
    return to_line({{"input_error", std::string("the request is malformed: ") + error.what()}});
  } catch (const std::runtime_error& error) {
    return to_line({{"machine_error", error.what()}});
  }
}

Json Engine::view(const std::string& name) {
  if (name == "status") {
    return {{"name", this->name()},
            {"pid", getpid()},
            {"hosts", lab_.topology.host_count()},
            {"fabric_time_us", to_us(emulation_->now())},
            {"state", is_held() ? "held" : "running"},
            {"begun", emulation_->begun()},
            {"lab_time_us", to_us(emulation_->now() - emulation_->origin())},
            {"stepping", held_at() != never && emulation_->now() < held_at()}};
  }
  if (name == "wires") return wires_ ? wires_->list() : Json::array();
  if (name == "results") return json_of(results());
  if (name == "picture") return picture();
  if (name == "lab") return to_yaml(as_configured_.items.empty() ? lab_.document : as_configured_);
  Json rows = live_view(*emulation_, name);
  if (options_.standalone) {
    std::erase_if(rows.get_ref<Json::array_t&>(), [this](const Json& row) {
      return row["node"] != lab_.topology.name(options_.standalone->node);
    });
  }
  return rows;
}

void Engine::change(const Edit& edit) {
  emulation_->change(edit);
  if (as_configured_.items.empty()) as_configured_ = lab_.document;
  edit(as_configured_);
}

// Nobody would hear of a failure to write once the lab has ended. So the results are written now as well, and
// if that fails the lab stays up, with nothing lost.
void Engine::stop(const std::string& out) {
  std::error_code differs;
  std::unique_ptr<Recorder> added;
  if (!out.empty() && !std::filesystem::equivalent(out, options_.out, differs))
    added = std::make_unique<Recorder>(out, lab_, std::vector<std::string>{});
  const Ending before = std::exchange(ending_, options_.stay_up ? Ending::stopped : Ending::interrupted);
  try {
    if (added || (options_.stay_up && !recorders_.empty()))
      record(added ? *added : *recorders_.front(), results());
  } catch (const MachineError& error) {
    ending_ = before;
    throw MachineError(fmt::format("{}. {} is still up; make room, or give 'weft down' another --out",
                                   error.what(), name()));
  }
  if (added) recorders_.push_back(std::move(added));
}

Json Engine::start_traffic(const std::vector<std::string>& words) {
  if (!options_.stay_up || options_.standalone)
    throw InputError("traffic can be added only to a lab that 'weft up' started");
  Value entry{.kind = Value::Kind::map, .place = "traffic start"};
  set_at_path(entry, "name", Value::scalar(fmt::format("added{}", added_traffic_.size() + 1)));
  for (const std::string& word : words) {
    const Value given = parse_assignment(word, word);
    set_at_path(entry, given.key, given);
  }
  const std::string name = entry.at("name").as_text();
  if (std::ranges::any_of(emulation_->flows(), [&name](const Flow& flow) {
        return flow.spec().name == name || flow.spec().group == name;
      }))
    throw InputError(fmt::format("there is traffic named '{}' already", name));
  Lab traffic = emulation_->fabric().settings();
  traffic.clear_traffic();
  traffic.seed = lab_.seed + added_traffic_.size();
  // A flow may go on until it is stopped, but arrivals are all drawn now.
  traffic.duration = entry.find("load") == nullptr ? std::optional(never) : std::nullopt;
  Value list{.kind = Value::Kind::list, .items = {entry}};
  read_traffic(list, traffic, {});
  if (!reduction_trees(traffic).empty())
    throw InputError("aggregation trees are set up when a lab starts, so in_network belongs in its file");
  Lab& kept = added_traffic_.emplace_back();
  kept.flows = std::move(traffic.flows);
  kept.collectives = std::move(traffic.collectives);
  kept.jobs = std::move(traffic.jobs);
  emulation_->add_traffic(kept);
  return name;
}

Json Engine::stop_traffic(const std::vector<std::string>& names) {
  std::vector<std::string> stopped;
  for (const std::string& name : names.empty() ? std::vector<std::string>(1) : names) {
    const std::vector<std::string> some = emulation_->stop_flows(name);
    if (some.empty() && !name.empty())
      throw InputError(fmt::format("no flow named '{}' is running; see 'weft show flows'", name));
    stopped.insert(stopped.end(), some.begin(), some.end());
  }
  return listing(stopped);
}

Json Engine::serve(const Json& request) {
  const std::string command = request.at("command");
  if (command == "show") return view(request.at("view"));
  if (command == "set") {
    change(settings_edit(request.at("settings")));
    spdlog::info("set {}", to_line(request.at("settings")));
    return true;
  }
  if (command == "cli") {
    return console_.serve(*emulation_, request, [&](const std::string& node, const std::string& commands) {
      change(commands_edit(node, commands));
      spdlog::info("{}: {}", node, to_line(request["line"]));
    });
  }
  if (command == "start_traffic") return start_traffic(request.at("words"));
  if (command == "stop_traffic") return stop_traffic(request.at("words"));
  if (command == "step" || command == "resume") {
    if (!options_.stay_up || pace_report()["pace"] != "elastic")
      throw InputError("only a lab that 'weft up' started, with built-in endpoints, can be held");
    const Time so_far = emulation_->begun() ? emulation_->now() - emulation_->origin() : Time{};
    hold_ = command == "step" ? so_far + Value::scalar(request.at("time"), "step").as_time() : never;
    return true;
  }
  if (command == "trace")
    return trace_path(emulation_->fabric(), request.at("from"), request.at("to"), request.at("qp"),
                      request.at("size"));
  if (command == "enter") {
    const NodeId host = lab_.topology.find(request.at("host"));
    if (!hosts_) throw InputError("this has no hosts to enter; start a lab with 'weft up'");
    return nlohmann::json(hosts_->entrance(host, programs_->next_slot(host)));
  }
  if (command != "stop") throw InputError("there is no command '" + command + "'");
  stop(request.at("out"));
  return true;
}

}  // namespace weft
