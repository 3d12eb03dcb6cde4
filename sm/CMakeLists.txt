weft_library(weft_sm FOLDERS mad agent manager USES weft_control)
weft_precompile(weft_sm)
