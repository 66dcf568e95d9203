cmake_minimum_required(VERSION 3.22)
project(gdr-doctor VERSION 0.1.0 DESCRIPTION "Tells whether GPUDirect RDMA works on a node and, if not, why" LANGUAGES CXX)

option(GDR_TESTS "Build the tests, where Catch2 is installed" ON)
option(GDR_WERROR "Treat warnings in the source as errors" OFF)
set(GDR_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# A run spends its time in drivers and in the kernel, so by default little is spent on optimising.
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Quick CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_QUICK -Og)
add_compile_options(-ffunction-sections -fdata-sections -fstack-protector-strong)
# Clang warns of a call inside GCC 12's own std::stable_sort.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
add_compile_definitions(_GLIBCXX_ASSERTIONS GDR_DOCTOR_VERSION="${PROJECT_VERSION}")
if(GDR_SANITIZE)
  add_compile_options(-fsanitize=${GDR_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${GDR_SANITIZE})
endif()

# Of these only the headers are needed: they are header-only, or loaded at run time.
foreach(header fmt/core.h nlohmann/json.hpp CLI/CLI.hpp infiniband/verbs.h libkmod.h pci/pci.h archive.h)
  string(MAKE_C_IDENTIFIER "FOLDER_OF_${header}" folder)
  find_path(${folder} ${header})
  if(NOT ${folder})
    message(FATAL_ERROR "${header} is missing; packaging/install-dependencies installs what is needed")
  endif()
endforeach()

include(src/layers.cmake)
include(src/sources/job/watcher/watcher.cmake)

add_executable(gdr-doctor src/commands/main.cpp)
gdr_compile(gdr-doctor)
add_dependencies(gdr-doctor gdr_layers_checked)
target_link_libraries(gdr-doctor PRIVATE gdr)
target_link_options(gdr-doctor PRIVATE -Wl,--gc-sections,-z,relro,-z,now)
if(NOT GDR_SANITIZE)
  target_link_options(gdr-doctor PRIVATE -static-libstdc++ -static-libgcc)
endif()

include(packaging/install.cmake)

if(GDR_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
