sampler_library(output
  format.cpp
  statistics.cpp
  text.cpp
  formats/folded.cpp
  formats/gzip.cpp
  formats/pprof_reader.cpp
  formats/pprof_writer.cpp
  posix/files.cpp
  reports/hot_functions.cpp)
target_link_libraries(sampler_output PRIVATE deps::deflate deps::protozero fmt::fmt nlohmann_json::nlohmann_json)
