#pragma once

#include <memory>
#include <thread>

namespace weft {

/// Asks for all but the start of the heap in transparent huge pages. A large fabric's state is spread over
/// more small pages than the processor can keep track of. A small fabric would lose by them: a virtual
/// machine gives its free huge pages back to its host, and getting one again takes milliseconds. Where the
/// kernel declines, nothing changes.
void use_huge_pages();

/// Asks for the heap's next small pages all at once, which is quicker than a fault for each.
void prepare_heap(std::size_t bytes);
/// The same on another core, until the thread is stopped. It holds up whatever maps memory, such as starting
/// a thread, by milliseconds.
[[nodiscard]] std::jthread prepare_heap_meanwhile();

/// For what holds only memory and idle threads when the process is about to end. Taking a large fabric apart
/// takes nearly as long as building it.
void keep_until_exit(std::shared_ptr<const void> object);

}  // namespace weft
