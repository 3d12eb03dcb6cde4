#pragma once

namespace weft {

/// Asks for the heap in transparent huge pages. A large fabric's state is spread over more small pages than
/// the processor can keep track of. Where the kernel declines, nothing changes.
void use_huge_pages();

}  // namespace weft
