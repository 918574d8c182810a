sampler_library(unwind . ${SAMPLER_CPU})
target_link_libraries(sampler_unwind PUBLIC sampler_attach sampler_symbols)
if(SAMPLER_CPU STREQUAL "x86_64")
  target_link_libraries(sampler_unwind PRIVATE deps::capstone)
endif()

add_subdirectory(runtimes)
