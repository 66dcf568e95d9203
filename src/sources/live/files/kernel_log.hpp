#pragma once

#include "os/file_tree.hpp"

namespace gdr {

// The key and the answer are a KernelLogExcerpt's. It never waits for a new line, and takes none away from other
// readers.
Answer look_up_kernel_log(FileTree& tree, const std::string& key);

}  // namespace gdr
