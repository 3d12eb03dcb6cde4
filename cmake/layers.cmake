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
