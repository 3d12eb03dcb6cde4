weft_library(weft_dataplane FOLDERS core wire link switch USES fmt::fmt PkgConfig::isal)
# Vectorised stores of an event would wait for the scalar ones that made it.
weft_unite(weft_dataplane "-O2;-fno-tree-vectorize" core+wire+link+switch)

# The only code that sees DPDK's and libpcap's headers.
weft_library(weft_ports FOLDERS port USES weft_dataplane PkgConfig::pcap)
target_link_libraries(weft_ports PRIVATE PkgConfig::dpdk)
