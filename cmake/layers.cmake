# A layer's headers are reached through an include folder that holds a link to that layer alone.
# A target that does not link a layer therefore cannot include from it.
macro(weft_layer name)
  set(WEFT_LAYER_INCLUDE ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${WEFT_LAYER_INCLUDE})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${name} ${WEFT_LAYER_INCLUDE}/${name} SYMBOLIC)
  add_subdirectory(${name})
endmacro()

# A static library of all the sources in some folders of the present layer.
function(weft_library name)
  cmake_parse_arguments(arg "" "" "FOLDERS;USES" ${ARGN})
  list(TRANSFORM arg_FOLDERS APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${arg_FOLDERS})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${WEFT_LAYER_INCLUDE})
  target_link_libraries(${name} PUBLIC ${arg_USES})
endfunction()

# Reading these headers would otherwise be half of the build's time.
function(weft_precompile target)
  target_precompile_headers(${target} PRIVATE <algorithm> <chrono> <deque> <filesystem> <functional> <map> <memory>
                            <optional> <set> <sstream> <string> <unordered_map> <vector> <fmt/format.h> ${ARGN})
endfunction()

# Folders that no packet passes through compile faster with less optimisation.
function(weft_cold_folders)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB sources ${ARGN})
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O1)
endfunction()

# Joins the report page's files into one C++ string.
function(weft_embed_page target folder)
  set(sources page.html page.css charts.js topology.js page.js)
  list(TRANSFORM sources PREPEND ${folder}/)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
  list(POP_FRONT sources frame style)
  file(READ ${frame} page)
  file(READ ${style} STYLE)
  foreach(source ${sources})
    file(READ ${source} text)
    string(APPEND SCRIPT "${text}")
  endforeach()
  string(CONFIGURE "${page}" page @ONLY)
  file(CONFIGURE OUTPUT generated/report_page.inc CONTENT "R\"page(@page@)page\"" @ONLY)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()
