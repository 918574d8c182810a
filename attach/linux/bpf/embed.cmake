# Writes the compiled BPF program INPUT as C++ to OUTPUT.
file(READ ${INPUT} digits HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes ${digits})
file(WRITE ${OUTPUT} "#include \"attach/linux/bpf/copier_program.h\"
alignas(8) static const std::uint8_t program[] = {${bytes}};
sampler::attach::Bytes sampler::attach::copier_program() { return program; }\n")
