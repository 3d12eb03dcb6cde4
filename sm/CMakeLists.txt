weft_library(weft_sm FOLDERS mad agent manager USES weft_control)
weft_unite(weft_sm -O2 mad+agent manager)
