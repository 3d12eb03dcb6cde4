#include "control/import/import.hpp"

namespace weft {

Imported import_files(const std::vector<ImportedFile>& files) {
  Imported imported{{.kind = Value::Kind::map}};
  for (const ImportedFile& file : files) {
    if (!is_infiniband_net(file.text))
      throw InputError(file.name +
                       ": this is neither ibnetdiscover's output nor an ibsim net file: it has no Switch, Ca "
                       "or Hca record");
    if (imported.lab.find("topology") != nullptr)
      throw InputError(file.name + ": a lab has one topology, and an earlier file gave it");
    import_infiniband_net(file, imported);
  }
  return imported;
}

}  // namespace weft
