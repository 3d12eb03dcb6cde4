#include "control/lab/settings.hpp"
#include "control/lab/text.hpp"
#include "emul/cli/manuals.hpp"
#include "emul/report/json.hpp"

namespace weft {
namespace {

/// A map with just these keys, each of any value. Another kind of value, like `off`, passes too.
Json keyed(std::string_view names = {}, const Json& others = Json::object()) {
  Json properties = Json::object();
  for (const std::string& name : words_of(names)) properties[name] = Json::object();
  properties.update(others);
  return {{"properties", properties}, {"additionalProperties", false}};
}

Json list_of(const Json& item) { return {{"type", {"array", "null"}}, {"items", item}}; }

Json with_settings(Json section, const SchemaBase& schema) {
  for (const SettingInfo& setting : schema.settings()) {
    Json* place = &section;
    std::string path = setting.key;
    std::ranges::replace(path, '.', ' ');
    for (const std::string& step : words_of(path)) {
      (*place)["additionalProperties"] = false;
      place = &(*place)["properties"][step];
    }
    (*place)["description"] =
        setting.help + (setting.fallback.empty() ? "" : " Default: " + setting.fallback);
  }
  return section;
}

Json topology_schema(const Json& link) {
  return keyed(
      "hosts switches routers port_names",
      {{"links", list_of(link)},
       {"star", keyed("hosts nics_per_host")},
       {"ring", keyed("switches hosts_per_switch nics_per_host")},
       {"fat_tree", keyed("k nics_per_host")},
       {"leaf_spine",
        keyed("leaves spines hosts_per_leaf nics_per_host links_per_spine oversubscription subnets routers")},
       {"clos", keyed("pods leaves_per_pod spines_per_pod cores hosts_per_leaf nics_per_host")},
       {"rail", keyed("hosts rails spines hosts_per_leaf links_per_spine oversubscription")},
       {"dragonfly", keyed("groups switches_per_group hosts_per_switch nics_per_host")}});
}

}  // namespace

std::string lab_schema() {
  const Json link = with_settings(keyed("endpoints"), link_schema());
  const std::string phase = "collective algorithm size compute hot_experts hot_share microbatches stage_time";
  Json lab = keyed(
      "name seed duration slowdown cpu compute_together start_together allow expect variants unsettled draw "
      "fast_forward date",
      {{"fabric", {{"enum", {"roce", "infiniband", "ultra-ethernet"}}}},
       {"topology", topology_schema(link)},
       {"links", list_of(link)},
       {"tenants", {{"additionalProperties", keyed("vni hosts dscp rate")}}},
       {"nodes",
        {{"additionalProperties",
          with_settings(with_settings(keyed("commands startup_config"), nic_schema()), switch_schema())}}},
       {"traffic",
        list_of(keyed(
            phase +
                " name from to hosts pattern transport message start stop rate dscp sl ttl qps path ack_path "
                "cdf load every bursts placement steps sizes channels chunk pxn schedule simai",
            {{"phases", list_of(keyed(phase))}, {"training", keyed(training_keys)}}))},
       {"programs", list_of(keyed("name host run server expect_exit"))},
       {"events", list_of(keyed("at link_down link_up link route set slow_nic pause_storm restore_nic "
                                "manager_down manager_up"))}});
  for (const auto& [name, schema] : settings_sections())
    lab["properties"][name] = with_settings(keyed(), *schema);
  lab.update({{"$schema", "http://json-schema.org/draft-07/schema#"},
              {"title", "A Weft lab"},
              {"type", "object"},
              {"required", Json::array({"topology"})}});
  return to_text(lab);
}

}  // namespace weft
