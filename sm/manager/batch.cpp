#include "sm/manager/batch.hpp"

namespace weft {

Mad directed_smp(Method method, const DirectedPath& path, std::uint16_t attribute, std::uint32_t modifier,
                 const SmpData& data) {
  Mad mad = Mad::make(MadClass::directed, method, attribute, 0);
  mad.set(Mad::modifier, modifier)
      .set(smp::hop_count, path.size())
      .set(smp::source_lid, Lid::permissive)
      .set(smp::destination_lid, Lid::permissive);
  std::copy(path.begin(), path.end(), mad.from(smp::path + 1).begin());
  std::copy(data.begin(), data.end(), mad.from(smp::data).begin());
  return mad;
}

SmpData data_of(const Mad& smp) {
  SmpData data;
  std::copy_n(smp.from(smp::data).begin(), data.size(), data.begin());
  return data;
}

void Batch::add(Mad request, const MadAddress& to, Received received) {
  waiting_.push_back({std::move(request), to, std::move(received)});
}

void Batch::then(std::function<void()> next) {
  next_.push_back(std::move(next));
  pump();
}

void Batch::cancel() {
  waiting_.clear();
  next_.clear();
  client_.forget_questions();
}

void Batch::pump() {
  constexpr std::size_t most_outstanding = 64;
  constexpr unsigned retries = 7;
  for (; !waiting_.empty() && client_.questions() < most_outstanding; waiting_.pop_front()) {
    Request& request = waiting_.front();
    request.mad.set(Mad::transaction, client_.new_transaction());
    client_.ask(std::move(request.mad), request.to, timeout_, retries,
                [this, received = std::move(request.received)](const Mad& response,
                                                               const MadAddress& /*from*/, bool answered) {
                  const bool good = answered && response.get(Mad::status) == 0;
                  failed_ = failed_ || !good;
                  if (good && received) received(data_of(response));
                  pump();
                });
  }
  if (client_.questions() > 0 || next_.empty()) return;
  for (const std::function<void()>& next : std::exchange(next_, {})) next();
}

}  // namespace weft
