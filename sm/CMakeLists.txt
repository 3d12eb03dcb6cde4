weft_library(weft_sm FOLDERS mad USES weft_control)
