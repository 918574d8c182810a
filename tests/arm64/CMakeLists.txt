add_executable(rules_oracle rules_oracle.cpp)
target_link_libraries(rules_oracle PRIVATE sampler_unwind)
target_link_options(rules_oracle PRIVATE -static)
