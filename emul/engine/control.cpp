#include "emul/engine/control.hpp"

#include <spdlog/spdlog.h>

#include <filesystem>

#include "control/lab/loader.hpp"
#include "emul/engine/engine.hpp"
#include "emul/report/live_views.hpp"
#include "emul/report/trace.hpp"

namespace weft {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Entrance, host, user_namespace, pid_namespace, network_namespace,
                                   lab_folder, preload, prefix, environment, defaults)

Json request(const RunningLab& lab, const Json& question) {
  const Json reply = Json::parse(ask(lab.control_socket(), to_line(question)));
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
  try {
    return to_line({{"result", serve(Json::parse(line))}});
  } catch (const InputError& error) {
    return to_line({{"input_error", error.what()}});
  } catch (const Json::exception& error) {
    return to_line({{"input_error", std::string("the request is malformed: ") + error.what()}});
  } catch (const std::runtime_error& error) {
    return to_line({{"machine_error", error.what()}});
  }
}

Json Engine::serve(const Json& request) {
  const std::string command = request.at("command");
  if (command == "show") {
    const std::string view = request.at("view");
    if (view == "status") {
      return {{"name", name()},
              {"pid", getpid()},
              {"hosts", lab_.topology.host_count()},
              {"fabric_time_us", to_us(emulation_->now())}};
    }
    if (view == "wires") return wires_ ? wires_->list() : Json::array();
    if (view == "results") return results();
    Json rows = live_view(*emulation_, view);
    if (options_.standalone) {
      std::erase_if(rows.get_ref<Json::array_t&>(), [this](const Json& row) {
        return row["node"] != lab_.topology.name(options_.standalone->node);
      });
    }
    return rows;
  }
  if (command == "set") {
    Fabric& fabric = emulation_->fabric();
    fabric.configure(
        changed_settings_.emplace_back(change_settings(fabric.settings(), request.at("settings"))));
    if (changed_settings_.size() > 1) changed_settings_.pop_front();
    spdlog::info("set {}", to_line(request.at("settings")));
    return true;
  }
  if (command == "trace")
    return trace_path(emulation_->fabric(), request.at("from"), request.at("to"), request.at("qp"));
  if (command == "enter") {
    const NodeId host = lab_.topology.find(request.at("host"));
    if (!hosts_) throw InputError("this has no hosts to enter; start a lab with 'weft up'");
    return nlohmann::json(hosts_->entrance(host, programs_->next_slot(host)));
  }
  if (command != "stop") throw InputError("there is no command '" + command + "'");
  // If the results cannot be written the lab stays up, so that nothing is lost.
  if (const std::string out = request.at("out"); !out.empty()) {
    std::error_code differs;
    if (!std::filesystem::equivalent(out, options_.out, differs))
      recorders_.push_back(std::make_unique<Recorder>(out, lab_, std::vector<std::string>{}));
  }
  ending_ = options_.stay_up ? Ending::stopped : Ending::interrupted;
  return true;
}

}  // namespace weft
