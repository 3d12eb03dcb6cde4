weft_library(weft_control FOLDERS lab topology routing analysis api USES weft_dataplane)
target_link_libraries(weft_control PRIVATE yaml-cpp Boost::headers)
