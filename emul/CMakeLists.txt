# What needs no operating system: NICs, built-in traffic, a lab's fabric, and its results.
weft_library(weft_model FOLDERS nic traffic lab report USES weft_control nlohmann_json::nlohmann_json)

weft_library(weft_engine FOLDERS verbs host engine USES weft_model weft_ports spdlog::spdlog)
target_link_libraries(weft_engine PRIVATE PkgConfig::netlink)
target_compile_definitions(weft_engine PUBLIC WEFT_VERSION="${PROJECT_VERSION}"
                           PRIVATE WEFT_PRELOAD="${WEFT_LIBRARY_FOLDER}/libweft-preload.so")

file(GLOB preload_sources CONFIGURE_DEPENDS verbs/preload/*.cpp)
add_library(weft-preload MODULE ${preload_sources})
target_include_directories(weft-preload PRIVATE ${WEFT_LAYER_INCLUDE})
# It defines the functions that fortified and 64-bit headers would rename, and needs no C++ runtime.
target_compile_options(weft-preload PRIVATE -U_FORTIFY_SOURCE -U_FILE_OFFSET_BITS -U_GLIBCXX_ASSERTIONS -fno-exceptions
                       -fno-rtti -fno-threadsafe-statics -fvisibility=hidden -fno-sanitize=all)
target_link_options(weft-preload PRIVATE -Wl,--no-undefined -Wl,-z,now -fno-sanitize=all)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(weft ${cli_sources})
target_link_libraries(weft PRIVATE weft_engine CLI11::CLI11)
add_dependencies(weft weft-preload)
set_source_files_properties(cli/main.cpp PROPERTIES COMPILE_OPTIONS -O1)

install(TARGETS weft RUNTIME DESTINATION bin)
install(TARGETS weft-preload LIBRARY DESTINATION ${WEFT_LIBRARY_FOLDER})
