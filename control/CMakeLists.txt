weft_library(weft_control FOLDERS lab topology routing analysis api import USES weft_dataplane)
target_link_libraries(weft_control PRIVATE yaml-cpp Boost::headers)
