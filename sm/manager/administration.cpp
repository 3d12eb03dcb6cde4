#include "sm/manager/administration.hpp"

namespace weft {
namespace {

/// The class's own status codes.
constexpr std::uint16_t no_resources = 1 << 8;
constexpr std::uint16_t invalid_request = 2 << 8;
constexpr std::uint16_t no_records = 3 << 8;
constexpr std::uint16_t too_many_records = 4 << 8;
constexpr std::size_t most_groups = 1024;

Lid lid_in(ByteView member) { return static_cast<Lid>(member_record::lid.get(member)); }

}  // namespace

Administration::Administration(MadPort& port, const Policy& policy, const FoundSubnet& found,
                               const std::map<Guid, SmpData>& managers, Configurator& configurator,
                               Batch& batch)
    : policy_(policy),
      found_(found),
      managers_(managers),
      configurator_(configurator),
      batch_(batch),
      client_(
          port, [](const Mad& mad) { return mad.kind() == MadClass::administration; },
          [this](const Mad& request, const MadAddress& from) { serve(request, from); }) {}

void Administration::serve(const Mad& request, const MadAddress& from) {
  if (request.bytes.size() != Mad::size) return;
  const bool reads = request.method() == Method::get || request.method() == Method::get_table;
  if (!reads && request.get(Mad::attribute) == sa::member) return change_membership(request, from);
  const std::optional<std::vector<Record>> records = reads ? records_for(request) : std::nullopt;
  const bool table = request.method() == Method::get_table;
  Mad response = request.response(!records                        ? mad_status::unsupported
                                  : table || records->size() == 1 ? 0
                                  : records->empty()              ? no_records
                                                                  : too_many_records);
  response.bytes.resize(sa::data);
  if (response.get(Mad::status) == 0) {
    for (const Record& record : *records)
      response.bytes.insert(response.bytes.end(), record.begin(), record.end());
    response.set(sa::record_words, records->empty() ? 0 : records->front().size() / 8);
  }
  client_.port().send(response.set(LongTransfers::active, table), from);
}

std::map<Lid, std::set<Guid>> Administration::receivers() const {
  constexpr std::uint8_t receiving = 0b11;
  std::map<Lid, std::set<Guid>> all;
  for (const auto& [gid, group] : groups_) {
    for (const auto& [guid, state] : group.join_states) {
      if ((state & receiving) != 0) all[lid_in(group.record)].insert(guid);
    }
  }
  return all;
}

void Administration::rewrite_groups() {
  for (const auto& [gid, group] : groups_)
    configurator_.write_group(found_, receivers(), lid_in(group.record));
}

// The answer goes out once the switches have their tables, so that a new member misses nothing.
void Administration::change_membership(const Mad& request, const MadAddress& from) {
  const ByteView asked = request.from(sa::data).first(member_record::size);
  const Gid gid = Gid::read(&asked[member_record::group]);
  const Guid member = Gid::read(&asked[member_record::port]).low;
  const bool joins = request.method() == Method::set;
  if (gid.high >> 56 != 0xFF || !found_.contains(member) || (!joins && !groups_.contains(gid)))
    return client_.port().send(request.response(invalid_request), from);
  if (!groups_.contains(gid)) {
    if (groups_.size() == most_groups) return client_.port().send(request.response(no_resources), from);
    std::set<Lid> taken;
    for (const auto& [other, group] : groups_) taken.insert(lid_in(group.record));
    std::uint16_t lid = number(Lid::first_group);
    while (taken.contains(Lid{lid})) ++lid;
    Record& record = groups_[gid].record = {asked.begin(), asked.end()};
    member_record::lid.set(record, lid);
    member_record::mtu.set(record, 0x80 | port_info::mtu_4096);
  }
  Group& group = groups_[gid];
  const auto bits = static_cast<std::uint8_t>(member_record::join_state.get(asked));
  std::uint8_t& state = group.join_states[member];
  state = joins ? state | bits : state & ~bits;

  Mad response = request.response();
  std::copy(group.record.begin(), group.record.end(), response.from(sa::data).begin());
  std::copy_n(&asked[member_record::port], sizeof(Gid),
              response.from(sa::data + member_record::port).begin());
  member_record::join_state.set(response.from(sa::data), joins ? state : bits);
  const Lid lid = lid_in(group.record);
  if (state == 0) group.join_states.erase(member);
  if (group.join_states.empty()) groups_.erase(gid);
  configurator_.write_group(found_, receivers(), lid);
  batch_.then([&port = client_.port(), response, from] { port.send(response, from); });
}

}  // namespace weft
