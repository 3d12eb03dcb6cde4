#include "emul/report/gather.hpp"

namespace weft {

void gather_rows(Ranks& ranks, Json& rows) {
  std::vector<Ranks::Parcel> parcels(ranks.count());
  if (ranks.own() != 0) parcels[0] = Json::to_cbor(rows);
  for (const Ranks::Parcel& parcel : ranks.exchange(std::move(parcels))) {
    if (parcel.empty()) continue;
    Json theirs = Json::from_cbor(parcel);
    for (std::size_t i = 0; i < theirs.size(); ++i) {
      if (!theirs[i].is_null()) rows[i] = std::move(theirs[i]);
    }
  }
}

}  // namespace weft
