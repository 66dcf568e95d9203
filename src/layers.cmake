# One static library per layer. A layer may include only its own headers and those of the layers that it uses,
# which check_layers.cmake enforces at every build.

function(gdr_compile target)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wconversion -Wno-missing-field-initializers
    $<$<BOOL:${GDR_WERROR}>:-Werror>
    # GCC 12 warns wrongly inside std::string and std::optional (GCC bugs 105329 and 80635).
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>)
endfunction()

# HEADERS are the layer's own in include/gdr; FOREIGN are the other projects' headers that it alone may include.
function(gdr_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 LAYER "" "" "FOLDERS;USES;HEADERS;FOREIGN")
  set(files "")
  set(allowed ${LAYER_FOREIGN})
  foreach(folder ${LAYER_FOLDERS})
    file(GLOB_RECURSE found CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*pp)
    list(APPEND files ${found})
    cmake_path(GET folder FILENAME prefix)
    list(APPEND allowed ${prefix}/)
  endforeach()
  list(FILTER files EXCLUDE REGEX "/main.cpp$")
  foreach(header ${LAYER_HEADERS})
    list(APPEND files ${PROJECT_SOURCE_DIR}/include/gdr/${header}.hpp)
    list(APPEND allowed gdr/${header}.hpp)
  endforeach()
  foreach(used ${LAYER_USES})
    get_target_property(inherited gdr_${used} GDR_ALLOWED)
    list(APPEND allowed ${inherited})
  endforeach()

  set(stamp ${PROJECT_BINARY_DIR}/layer-${name}.checked)
  add_custom_command(OUTPUT ${stamp} DEPENDS ${files} VERBATIM COMMENT "Checking the includes of layer ${name}"
    COMMAND ${CMAKE_COMMAND} -DLAYER=${name} "-DFILES=${files}" "-DALLOWED=${allowed}" -DSTAMP=${stamp}
            -P ${PROJECT_SOURCE_DIR}/src/check_layers.cmake)
  add_library(gdr_${name} STATIC ${files} ${stamp})
  gdr_compile(gdr_${name})
  list(TRANSFORM LAYER_USES PREPEND gdr_)
  target_link_libraries(gdr_${name} PUBLIC ${LAYER_USES})
  list(FILTER allowed INCLUDE REGEX "^(gdr/.*|base/|model/|fmt/)$")
  set_target_properties(gdr_${name} PROPERTIES GDR_ALLOWED "${allowed}")
endfunction()

gdr_layer(base FOLDERS src/base FOREIGN fmt/ HEADERS algorithms codes errors fields limits observed policy text)
gdr_layer(model FOLDERS src/model USES base HEADERS node pci plan recording trials)
gdr_layer(assess FOLDERS src/assess USES model HEADERS facts finding)
gdr_layer(checks FOLDERS checks USES assess HEADERS check)
gdr_layer(diagnose FOLDERS src/diagnose USES checks HEADERS report)
gdr_layer(formats FOLDERS src/report src/capture src/explain src/fleet USES diagnose FOREIGN nlohmann/ re2/
          HEADERS capture explain fleet render)
gdr_layer(system FOLDERS src/system USES model FOREIGN infiniband/ libkmod.h pci/ HEADERS system)
gdr_layer(cli FOLDERS src/cli USES formats system FOREIGN CLI/)

target_include_directories(gdr_checks PRIVATE ${PROJECT_SOURCE_DIR}/checks)
target_compile_definitions(gdr_diagnose PRIVATE GDR_DOCTOR_VERSION="${PROJECT_VERSION}")
target_link_libraries(gdr_formats PRIVATE ${re2_archives} -pthread)
target_link_libraries(gdr_system PUBLIC ${CMAKE_DL_LIBS} rt)

set(common_headers <algorithm> <chrono> <functional> <map> <memory> <optional> <set> <span> <string> <vector> <fmt/core.h>)
target_precompile_headers(gdr_base PRIVATE ${common_headers})
set_source_files_properties(src/base/say.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
foreach(layer model assess checks system cli)
  target_precompile_headers(gdr_${layer} REUSE_FROM gdr_base)
endforeach()
target_precompile_headers(gdr_formats PRIVATE ${common_headers} <nlohmann/json.hpp>)
