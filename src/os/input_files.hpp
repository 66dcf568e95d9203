#pragma once

#include <sys/stat.h>

namespace gdr {

// This process has read the file as an input, under any name or as standard input.
bool is_input_file(const struct stat& file);

}  // namespace gdr
