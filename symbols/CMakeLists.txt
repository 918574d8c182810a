sampler_library(symbols
  address_space.cpp
  copied_text.cpp
  demangle.cpp
  inflate.cpp
  module_set.cpp
  shared_code.cpp
  source_frame.cpp
  symbolizer.cpp
  clr/assembly.cpp
  clr/managed_names.cpp
  clr/metadata.cpp
  clr/portable_pdb.cpp
  clr/precompiled_module.cpp
  clr/ready_to_run.cpp
  clr/signatures.cpp
  dwarf/debug_info.cpp
  dwarf/definitions.cpp
  dwarf/die.cpp
  dwarf/die_names.cpp
  dwarf/fde_index.cpp
  dwarf/frame_rules.cpp
  dwarf/isolated_debug_info.cpp
  dwarf/line_table.cpp
  dwarf/package.cpp
  dwarf/session.cpp
  dwarf/unit.cpp
  dwarf/unit_addresses.cpp
  jit/jit_module.cpp
  jit/jitdump.cpp
  jit/perf_map.cpp
  pe/image_module.cpp
  pe/pdb_file.cpp
  pe/pe_file.cpp
  pe/pe_module.cpp
  pe/pe_symbols.cpp
  pe/unwind_codes.cpp)
target_link_libraries(sampler_symbols PUBLIC sampler_attach PRIVATE deps::deflate deps::dwarf deps::iberty deps::fmt)

if(WIN32)
  target_sources(sampler_symbols PRIVATE windows/dbghelp_names.cpp windows/helper_process.cpp windows/no_elf.cpp)
  target_link_libraries(sampler_symbols PRIVATE dbghelp deps::zlib)
else()
  target_sources(sampler_symbols PRIVATE
    elf/aliases.cpp
    elf/debug_files.cpp
    elf/decompress.cpp
    elf/dynamic_sections.cpp
    elf/elf_file.cpp
    elf/elf_module.cpp
    elf/open.cpp
    elf/plt.cpp
    elf/symbol_table.cpp
    go/go_table.cpp
    linux/helper_process.cpp
    linux/no_pdb.cpp)
  target_link_libraries(sampler_symbols PRIVATE deps::lzma deps::zstd)
endif()
