# The product is one library, in layers. A layer may include only the headers that its row names, and
# check_layers.cmake enforces that at every build.

function(gdr_compile target)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
    $<$<BOOL:${GDR_WERROR}>:-Werror>
    # GCC 12 warns wrongly inside std::string and std::optional (GCC bugs 105329 and 80635), and of types that are local
    # to one file of a unity build.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized -Wno-subobject-linkage>)
endfunction()

file(GLOB_RECURSE product_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} include/*pp checks/*pp src/*pp)
list(FILTER product_files EXCLUDE REGEX "/main.cpp$")
set(library_files ${product_files})
list(FILTER library_files EXCLUDE REGEX "^src/sources/job/watcher/")

# Every byte of a log, of a fleet's reports, of a message or of a proof passes through these. So they are optimised, as
# one unit, even where the rest is not.
set(hot_files
  checks/libraries/nccl/log_rules.cpp
  src/base/launchers.cpp
  src/base/text.cpp
  src/base/wrapped/container_records.cpp
  src/base/wrapped/object_text.cpp
  src/commands/explain/hosts.cpp
  src/commands/explain/log_scanner.cpp
  src/commands/explain/processes.cpp
  src/commands/explain/tally.cpp
  src/commands/fabric/protocol/messages.cpp
  src/core/matcher/recognise.cpp
  src/os/workers/messages.cpp
  src/sources/live/proof/transfer.cpp)
add_library(gdr_hot OBJECT ${hot_files})
gdr_compile(gdr_hot)
target_compile_options(gdr_hot PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O2>)
set_target_properties(gdr_hot PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
list(REMOVE_ITEM library_files ${hot_files})

add_library(gdr STATIC ${library_files} $<TARGET_OBJECTS:gdr_hot>)
gdr_compile(gdr)
target_link_libraries(gdr PUBLIC ${CMAKE_DL_LIBS} rt -pthread)

# Takes the files that match the pattern out of the list `from`, and puts them into `taken`.
macro(gdr_take from pattern)
  set(taken ${${from}})
  list(FILTER taken INCLUDE REGEX "${pattern}")
  list(FILTER ${from} EXCLUDE REGEX "${pattern}")
endmacro()

add_custom_target(gdr_layers_checked)
set(without_layer ${product_files})
# The layer has the files that match the pattern and are in no earlier layer. The other arguments are the beginnings of
# the headers that they may include.
macro(gdr_layer name pattern)
  gdr_take(without_layer "${pattern}")
  set(stamp ${PROJECT_BINARY_DIR}/layer-${name}.checked)
  add_custom_command(OUTPUT ${stamp} DEPENDS ${taken} VERBATIM COMMENT "Checking the includes of layer ${name}"
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${CMAKE_COMMAND} -DLAYER=${name} "-DFILES=${taken}" "-DALLOWED=base/;fmt/;${ARGN}" -DSTAMP=${stamp}
            -P src/check_layers.cmake)
  target_sources(gdr_layers_checked PRIVATE ${stamp})
endmacro()

gdr_layer(base "^src/base/" nlohmann/)
gdr_layer(os "^src/os/" gdr/ checks/ os/ infiniband/)
gdr_layer(watcher "^src/sources/job/watcher/" sources/job/watcher/ infiniband/)
# A library's `live` folder runs the real library, and so is a source of facts.
gdr_layer(sources "^src/sources/|^checks/.*/live/" gdr/ checks/ os/ sources/ nlohmann/ infiniband/ libkmod.h pci/)
gdr_layer(subjects "^(include|checks)/" gdr/ checks/)
gdr_layer(core "^src/core/" gdr/ checks/ core/ nlohmann/)
gdr_layer(commands "^src/commands/" gdr/ checks/ core/ os/ sources/ commands/ nlohmann/ CLI/)

# The files of a unit are compiled as one, so that the standard library's templates are made once for all of them.
# A name that is local to a file must therefore be unique in its unit.
set_target_properties(gdr PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set(without_unit ${library_files})
macro(gdr_unit name pattern)
  gdr_take(without_unit "${pattern}")
  set_source_files_properties(${taken} PROPERTIES UNITY_GROUP ${name})
endmacro()

gdr_unit(system "^src/(base|os|sources)/|^checks/.*/live/")
gdr_unit(hosts "^src/commands/(fabric|job|explain)/|^checks/links/")
gdr_unit(commands "^src/")
gdr_unit(subjects "^checks/")
