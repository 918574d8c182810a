# Compiles the BPF program, which is the same for every CPU, and embeds it in sampler_attach.
find_program(BPF_COMPILER NAMES clang NO_CMAKE_FIND_ROOT_PATH)
if(NOT BPF_COMPILER)
  message(FATAL_ERROR "Clang is missing, and compiles the BPF program: install clang, or run ./dev setup")
endif()
find_path(kernel_types_INCLUDE asm/types.h PATH_SUFFIXES ${CMAKE_HOST_SYSTEM_PROCESSOR}-linux-gnu
  PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH)

set(folder ${CMAKE_CURRENT_LIST_DIR})
add_custom_command(OUTPUT copier_program.cpp
  COMMAND ${BPF_COMPILER} -target bpf -mcpu=v3 -O2 -g -ffreestanding -Wall -Wextra $<$<BOOL:${SAMPLER_WERROR}>:-Werror>
    -ffile-prefix-map=${PROJECT_SOURCE_DIR}/= -fdebug-compilation-dir=. -I${PROJECT_SOURCE_DIR} -idirafter ${bpf_INCLUDE}
    -idirafter ${kernel_types_INCLUDE} -c ${folder}/copier.bpf.c -o copier.bpf.o
  COMMAND ${CMAKE_COMMAND} -DINPUT=copier.bpf.o -DOUTPUT=copier_program.cpp -P ${folder}/embed.cmake
  DEPENDS ${folder}/copier.bpf.c ${folder}/copier_maps.h target/copy_link.h ${folder}/embed.cmake
  COMMAND_EXPAND_LISTS)
# The linter reads the batches before anything is built.
set_source_files_properties(copier_program.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_sources(sampler_attach PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/copier_program.cpp)
target_link_libraries(sampler_attach PRIVATE deps::bpf)
