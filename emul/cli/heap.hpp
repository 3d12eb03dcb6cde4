#pragma once

#include <memory>

namespace weft {

/// Asks for the heap in transparent huge pages. A large fabric's state is spread over more small pages than
/// the processor can keep track of. Where the kernel declines, nothing changes.
void use_huge_pages();

/// For what holds only memory and idle threads when the process is about to end. Taking a large fabric apart
/// takes nearly as long as building it.
void keep_until_exit(std::shared_ptr<const void> object);

}  // namespace weft
