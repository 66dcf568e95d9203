#pragma once

#include "base/environment.hpp"
#include "gdr/node.hpp"
#include "os/file_tree.hpp"

// The answers that take more than reading one file.
namespace gdr {

// "RELEASE NAME" -> a ModuleFile.
Answer look_up_module(FileTree& tree, const std::string& key);
// The file that the loader would take, found without loading it.
Answer look_up_library(FileTree& tree, const Environment& variables, const std::string& soname);
// A name or a number -> an Account. A sysroot's own users come first.
Answer look_up_account(FileTree* sysroot, const std::string& user);
// Of that process, or of this one for 0.
Answer look_up_limits(int pid);

// The key and the answer are a KernelLogExcerpt's. It never waits for a new line, and takes none away from other
// readers.
Answer look_up_kernel_log(FileTree& tree, const std::string& key);

}  // namespace gdr
